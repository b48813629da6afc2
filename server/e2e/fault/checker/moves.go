package checker

import "github.com/warrenmq/warren/server/e2e/fault/history"

// checkMoves compares the answers of moves with the totals of their queues. A moved message is judged as a copy in
// that queue, so its loss and its order need no rule here. But a second copy could pass there for a redelivery.
func checkMoves(h history.History, lives map[history.Copy]*life, report *Report) {
	answered, destinations, arrived := map[string]int64{}, map[string]bool{}, map[string]int64{}
	for _, move := range h.Moves {
		answered[move.Source] += move.Count
		destinations[move.Destination] = true
		report.Moved += int(move.Count)
	}
	for queue, count := range answered {
		// A move that got no answer may have moved some too, so the answers can fall short.
		if left := h.Totals[queue].Moved; count > left {
			report.add(Miscounted, "moves answered %d, and %d left %s", count, left, queue)
		}
	}
	for _, l := range lives {
		if len(l.deliveries) > 0 {
			arrived[l.Queue]++
		}
	}
	for queue := range destinations {
		if stored := h.Totals[queue].Published; stored > arrived[queue] {
			report.add(MovedTwice, "%s stored %d copies, and delivered %d different messages", queue, stored, arrived[queue])
		}
	}
}
