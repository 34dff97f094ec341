# Workload L. Events are {tool, args, output}, and args is JSON text as recorded.
package l

reservation(event) := json.unmarshal(event.args).reservation_id

looked_up(events, before, id) if {
	some i, event in events
	i < before
	event.tool == "get_reservation_details"
	reservation(event) == id
}

corpus := [[n, i] |
	some n, events in input
	some i, event in events
	event.tool == "cancel_reservation"
	not looked_up(events, i, reservation(event))
]
