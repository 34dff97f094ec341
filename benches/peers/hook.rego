# The same check as plain_hook.py.
package hook

words := split(input.tool_input.command, " ")

reply := {"hookSpecificOutput": {"permissionDecision": "deny"}} if {
	array.slice(words, 0, 2) == ["git", "push"]
	"--force" in words
} else := {}
