; The world that the kernel is proved against. Its integers are unbounded, and its names start with `w.`.
; Other names are the kernel's inputs; `x.step` is `x` after `step`, and `x.finish` after `finish`.
; A line with the index sign is repeated for each of the action's paths, hosts, quantities and flags.

; What has been allowed so far.
(declare-const w.steps Int)
(declare-const w.bytes Int)
(declare-const w.hosts Int)
(declare-const w.accesses# Int)
(declare-const w.contacted# Bool)
(declare-const w.spent# Int)

; The real tree, the running writes, their sizes, and the part of those that is not yet on disk.
; `w.doomed` is the size of the file that a lone running write is going to replace.
(declare-const w.tree Int)
(declare-const w.writers Int)
(declare-const w.sizes Int)
(declare-const w.unlanded Int)
(declare-const w.doomed Int)

; A flag holds if it held at the start or a call that raises it succeeded undisturbed, and no call that
; drops it was allowed since. A call is disturbed if such a call ran at any time while it ran.
(declare-const w.holds# Bool)
(declare-const w.droppers# Int)

; Any one running call. What is proved of it holds of all, so it may be assumed of the one that ends.
(declare-const w.other.began Int)
(declare-const w.other.disturbed# Bool)
(declare-const w.ending.disturbed# Bool)

; What is true of any world, whatever the kernel does: counts and sums over the running calls.
(assert (and
  (<= 0 w.writers w.steps) (<= 0 w.unlanded w.sizes) (<= 0 w.doomed w.tree)
  (=> (= w.writers 0) (= w.sizes 0))
  (=> (> w.doomed 0) (= w.writers 1))
  (<= 0 w.droppers# w.steps)
))

(define-fun within ((writers Int) (tree Int) (doomed Int) (unlanded Int)) Bool
  (=> (> writers 0) (<= (+ (- tree doomed) unlanded) limit.tree)))
(define-fun tracks ((began Int) (disturbed Bool) (clock Int) (running Int) (ended Int)) Bool
  (and (<= 1 began clock) (= disturbed (or (> running 0) (>= ended began)))))

(define-fun invariant () Bool (and
  (= steps w.steps) (= bytes w.bytes) (= hosts w.hosts) (= writers w.writers) (= reserved w.sizes)
  (= accesses# w.accesses#) (= contacted# w.contacted#) (= spent# w.spent#)
  (= known# w.holds#) (= running# w.droppers#) (<= ended# steps)
  (within w.writers w.tree w.doomed w.unlanded)
))
(define-fun other.tracked () Bool (and true
  (tracks w.other.began w.other.disturbed# steps running# ended#)
))

; ---- The start of an episode.

(define-fun start () Bool (and
  (= 0 steps bytes hosts writers reserved w.steps w.bytes w.hosts w.writers)
  (= 0 accesses# spent# running# ended# w.accesses# w.spent# w.droppers#)
  (not contacted#) (not w.contacted#) (= known# w.holds#)
))
(define-fun the-invariant-holds-at-the-start () Bool (=> start invariant))

; ---- A call.

(define-fun measured () Bool (and (= tree w.tree) (<= replaced w.tree)))
(define-fun calling () Bool (and invariant measured))
(define-fun w.new-hosts () Int (+ 0
  (ite w.contacted# 0 1)
))
(define-fun w.doomed.next () Int (ite (= w.writers 0) replaced 0))
(define-fun affordable ((used Int) (amount Int) (limit Int)) Bool (or (= amount 0) (<= (+ used amount) limit)))
(define-fun permitted () Bool (and
  granted understood
  listed# (not frozen#)
  (affordable w.steps 1 limit.steps)
  (affordable w.bytes call.bytes limit.bytes)
  (affordable w.hosts w.new-hosts limit.hosts)
  (affordable w.accesses# 1 limit.accesses)
  (affordable w.spent# amount# limit.quantity#)
  (=> writes (<= (+ (- w.tree w.doomed.next) w.sizes size) limit.tree))
  (=> needs# (and w.holds# (not drops-first#)))
))

(define-fun only-what-is-permitted-is-allowed () Bool (=> (and calling allowed) permitted))
(define-fun all-that-is-permitted-is-allowed () Bool (=> (and calling permitted) allowed))

(define-fun a-refusal-changes-nothing () Bool (=> (not allowed) (and
  (= steps.step steps) (= bytes.step bytes) (= hosts.step hosts)
  (= writers.step writers) (= reserved.step reserved)
  (= accesses#.step accesses#) (= contacted#.step contacted#) (= spent#.step spent#)
  (= known#.step known#) (= running#.step running#) (= ended#.step ended#)
)))

(define-fun a-call-keeps-the-invariant () Bool (=> (and calling allowed) (and
  (= steps.step (+ w.steps 1)) (= bytes.step (+ w.bytes call.bytes)) (= hosts.step (+ w.hosts w.new-hosts))
  (= accesses#.step (+ w.accesses# 1)) contacted#.step (= spent#.step (+ w.spent# amount#))
  (= writers.step (+ w.writers (ite writes 1 0))) (= reserved.step (+ w.sizes (ite writes size 0)))
  (=> writes (within (+ w.writers 1) w.tree w.doomed.next (+ w.unlanded size)))
  (= known#.step (and w.holds# (not drops#))) (= running#.step (+ w.droppers# (ite drops# 1 0)))
  (<= ended#.step steps.step)
  (tracks steps.step (or drops# (> w.droppers# 0)) steps.step running#.step ended#.step)
  (=> other.tracked (tracks w.other.began (or w.other.disturbed# drops#) steps.step running#.step ended#.step))
)))

; ---- The disk. A running write lands, replacing a file; or something is deleted, perhaps the doomed file.

(declare-const w.landing Int)
(declare-const w.freed Int)
(declare-const w.doomed.freed Int)

(define-fun no-write-takes-the-tree-past-its-limit () Bool
  (=> (and invariant (> w.writers 0) (<= 0 w.landing w.unlanded) (<= w.doomed w.freed w.tree))
      (let ((after (+ (- w.tree w.freed) w.landing)))
        (and (<= after limit.tree) (within w.writers after 0 (- w.unlanded w.landing))))))
(define-fun a-deletion-keeps-the-invariant () Bool
  (=> (and invariant (<= 0 w.doomed.freed w.freed w.tree) (<= w.doomed.freed w.doomed))
      (within w.writers (- w.tree w.freed) (- w.doomed w.doomed.freed) w.unlanded)))

; ---- A result. `w.landing` is now the part of the call's write that never landed.

(define-fun ending () Bool (and invariant
  (=> end.writes (and (> w.writers 0) (<= 0 w.landing end.size w.sizes)))
  (=> end.drops# (> w.droppers# 0))
  (tracks end.began w.ending.disturbed# steps running# ended#)
))
(define-fun a-result-keeps-the-invariant () Bool (=> ending (and
  (= steps.finish w.steps) (= bytes.finish w.bytes) (= hosts.finish w.hosts)
  (= writers.finish (- w.writers (ite end.writes 1 0))) (= reserved.finish (- w.sizes (ite end.writes end.size 0)))
  (=> end.writes (within (- w.writers 1) w.tree 0 (- w.unlanded w.landing)))
  (= known#.finish (or w.holds# (and end.raises# end.succeeded (not w.ending.disturbed#))))
  (= running#.finish (- w.droppers# (ite end.drops# 1 0))) (<= ended#.finish steps.finish)
  (=> other.tracked (tracks w.other.began w.other.disturbed# steps.finish running#.finish ended#.finish))
)))

; ---- Things that must be possible, or the theorems above would say nothing.

(define-fun a-first-call-is-allowed () Bool (and start measured allowed writes (> size 0)))
(define-fun every-limit-is-reached-exactly () Bool (and calling other.tracked allowed writes
  (< 1 steps steps.step) (< 1 bytes bytes.step) (< 1 hosts hosts.step) (> reserved 0) (> size 0)
  (= steps.step limit.steps) (= bytes.step limit.bytes) (= hosts.step limit.hosts)
  (= (+ w.tree reserved.step) limit.tree)
  (= accesses#.step limit.accesses) (< spent# spent#.step) (= spent#.step limit.quantity#) needs#
))
(define-fun a-result-raises-a-flag () Bool (and ending other.tracked end.writes
  (not known#) known#.finish
))
