#!/bin/sh
# A scripted agent. The prompt names a case in `tests`, which it converts if its skill lists that kind of file.
# It reports to the hook as Claude Code does.
case=$(cat)
session=${SPRAG_SEED:-$case}
skill=.claude/skills/convert/SKILL.md

event() {
    echo "{\"session_id\": \"$session\", \"cwd\": \"$PWD\", \"permission_mode\": \"bypassPermissions\", \"hook_event_name\": \"$1\", $2}" |
        sprag hook claude-code >/dev/null
}

run() {
    event PreToolUse "\"tool_use_id\": \"$1\", \"tool_name\": \"Bash\", \"tool_input\": {\"command\": \"$1\"}"
    eval "$1"
    status=$?
    event PostToolUse "\"tool_use_id\": \"$1\", \"tool_response\": \"\""
    return $status
}

event UserPromptSubmit "\"prompt\": \"$case\""
if [ "${case##*.}" = txt ] || run "grep -qw ${case##*.} $skill"; then
    run "cp tests/$case converted/"
else
    run "touch converted/$case"
fi
event Stop '"last_assistant_message": "Done."'
event SessionEnd '"reason": "other"'
echo '{"total_cost_usd": 0.01}'
