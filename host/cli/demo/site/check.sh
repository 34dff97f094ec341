# A page needs a title.
grep -q '<title>' page.html
