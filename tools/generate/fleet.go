package main

// fleet ranks every group by its lag and by what it could save.
func fleet() *board {
	b := newBoard("fleet", "Fleet", "Every consumer group, by lag and by possible saving.", "now-3h")
	all := targets()
	cores := func(bound string) string {
		return once("group", all.and(`bound="`+bound+`"`).of("possible_saving_cores"))
	}
	savedRequests := once("group", all.of("possible_saving_requests_per_second"))
	unwell := all.and(`status!="ok"`).of("group_status")
	// An instance that sees no member assumes the client's defaults, and gives its advice the severity info.
	measured := "group by (group) (" + all.and(`severity!="info"`, `rule=~"fetch/(small|idle)"`).of("advice") + ")"

	b.line(4,
		figure(about{"Groups", fromGroup, count, "Groups that polltune can read."}, query{"groups", "sum(" + once("group", all.of("group_up")) + ")"}),
		figures(about{"Groups by status", fromGroup, count, "Each group's worst status among its partitions."},
			query{"{{status}}", "count by (status) (" + once("group, status", all.of("group_status")) + ")"}),
		figures(about{"Cores to save", fromAdvisor, count, "Consumer CPU that all standing advice would save, as a range. Groups without a sidecar are taken to run their client's defaults."},
			query{"low", "sum(" + cores("low") + ")"}, query{"high", "sum(" + cores("high") + ")"}),
		figure(about{"Requests to save", fromAdvisor, requests, "Broker requests that all standing advice would save."}, query{"requests", "sum(" + savedRequests + ")"}),
	)

	b.row("Savings")
	b.line(10, groupTable(
		about{"Groups by possible saving", fromAdvisor, count, "A saving that is not confirmed assumes the client's defaults: run polltune beside one member before you act on it."}, "tuning",
		column{"Cores, high", count, cores("high")}, column{"Cores, low", count, cores("low")}, column{"Requests", requests, savedRequests},
		column{"Added wait, p99", seconds, once("group", all.of("predicted_added_wait_p99_seconds"))},
		column{"Confirmed", "bool_yes_no", "(" + measured + " or 0 * " + savedRequests + ") and " + savedRequests},
	))

	b.row("Lag")
	b.line(10,
		groupTable(about{"Groups by lag", fromGroup, count, "Topics that a group has left are not counted."}, "overview",
			column{"Lag, offsets", count, all.groupTotal("topic_lag_offsets")}, column{"Oldest unread", seconds, all.groupAge()},
			column{"Members", count, once("group", all.of("group_members"))}),
		groupTable(about{"Groups that need attention", fromGroup, count, "Groups that are falling behind, stalled, stopped, rewound or out of range."}, "overview",
			column{"Lag, offsets", count, once("group, status", unwell) + " * on (group) group_left " + all.groupTotal("topic_lag_offsets")}),
	)
	b.line(8,
		graph(about{"Oldest unread", fromGroup, seconds, "The ten groups furthest behind at each moment."}, query{"{{group}}", "topk(10, " + all.groupAge() + ")"}),
		graph(about{"Lag", fromGroup, count, "The ten groups with the most unread offsets at each moment."}, query{"{{group}}", "topk(10, " + all.groupTotal("topic_lag_offsets") + ")"}),
	)
	return b
}
