# Stands in for a model: a blunt rule first, and a narrow one once it is told what that broke.
if grep -q regressed "$SPRAG_FEEDBACK"; then
    cp check-then-publish.rs "$SPRAG_OUT"
else
    cp never-publish.rs "$SPRAG_OUT"
fi
