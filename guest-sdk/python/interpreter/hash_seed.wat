;; A shared library that sets PYTHONHASHSEED=0 before CPython starts.
;;
;; componentize-py freezes a started interpreter, and passes it no variables of ours. Without this,
;; each build would hash strings differently, and so iterate over sets in an order of its own.
(module
  (@dylink.0 (mem-info (memory 32 0)) (needed "libc.so"))
  (import "env" "memory" (memory 1))
  (import "env" "__memory_base" (global $name i32))
  (import "env" "setenv" (func $setenv (param i32 i32 i32) (result i32)))
  (data (global.get $name) "PYTHONHASHSEED\00" "0\00")
  (func (export "_initialize")
    (drop (call $setenv (global.get $name) (i32.add (global.get $name) (i32.const 15)) (i32.const 1)))))
