;; A shared library that sets two variables before CPython starts.
;;
;; componentize-py freezes a started interpreter, and passes it no variables of ours. Without the seed,
;; each build would hash strings differently, and so iterate over sets in an order of its own.
;; With a seed of 0, the XML parser would salt its own hashes from the clock, which not every run may read.
;; `sprag_library.py` explains the path.
(module
  (@dylink.0 (mem-info (memory 96 0)) (needed "libc.so"))
  (import "env" "memory" (memory 1))
  (import "env" "__memory_base" (global $text i32))
  (import "env" "setenv" (func $setenv (param i32 i32 i32) (result i32)))
  (data (global.get $text)
    "PYTHONHASHSEED\00" "1\00"
    "PYTHONPATH\00" "/0/library.zip:/python:/world:/0:/bundled\00")
  (func $set (param $name i32) (param $value i32)
    (drop (call $setenv
      (i32.add (global.get $text) (local.get $name))
      (i32.add (global.get $text) (local.get $value))
      (i32.const 1))))
  (func (export "_initialize")
    (call $set (i32.const 0) (i32.const 15))
    (call $set (i32.const 17) (i32.const 28))))
