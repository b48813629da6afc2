package rules

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/warrenmq/warren/storage/model"
)

// world keeps rows in memory, to carry one step's changes into the next one's state.
type world struct {
	t       *testing.T
	now     time.Time
	random  *rand.Rand
	queues  map[int64]*Queue
	holders map[int64]*Holder
	rows    map[model.Place]Row
	lapsed  map[model.Lease]int64
	keys    map[Digest]*Key
	lines   map[LineID]Line
	// last are the changes of the last step, and letters numbers dead letters.
	last    Changes
	letters int64
}

// newWorld has a queue "q" with the id 1.
func newWorld(t *testing.T, settings model.QueueSettings) *world {
	w := &world{
		t: t, now: time.Unix(1e9, 0), random: rand.New(rand.NewPCG(1, 1)), queues: map[int64]*Queue{}, holders: map[int64]*Holder{},
		rows: map[model.Place]Row{}, lapsed: map[model.Lease]int64{}, keys: map[Digest]*Key{}, lines: map[LineID]Line{},
	}
	w.declare("q", settings)
	return w
}

func (w *world) declare(name string, settings model.QueueSettings) {
	id := int64(len(w.queues) + 1)
	w.queues[id] = &Queue{ID: id, Name: name, Settings: settings.WithDefaults(), Locked: true, LineFloor: 1}
}

func (w *world) pass(ms int64) { w.now = w.now.Add(time.Duration(ms) * time.Millisecond) }

// in lists a queue's rows in a state, in order.
func (w *world) in(queueID int64, state model.State) (rows []*Row) {
	for _, row := range w.rows {
		if row.QueueID == queueID && row.State == state {
			rows = append(rows, &row)
		}
	}
	slices.SortFunc(rows, func(a, b *Row) int { return cmp.Or(cmp.Compare(a.Lane, b.Lane), cmp.Compare(a.Position, b.Position)) })
	return rows
}

func placesOf(rows []*Row) (places []model.Place) {
	for _, row := range rows {
		places = append(places, row.Place)
	}
	return places
}

// step decides the commands, and then the claim unless it is nil.
func (w *world) step(claim *Claim, commands ...Command) (outcomes []Outcome) {
	w.t.Helper()
	state := &State{
		Now: w.now, Routing: model.RoutingVersion{Epoch: 1, LogID: 1}, Queues: w.queues, Holders: w.holders, Rows: map[model.Place]*Row{},
		Acked: map[model.Lease]*Row{}, Lapsed: maps.Clone(w.lapsed), Keys: maps.Clone(w.keys), RoomBytes: 1 << 20, Random: w.random,
	}
	for _, command := range commands {
		for _, lease := range command.Needs().Acks {
			if row, ok := w.rows[lease.Place()]; ok {
				delete(w.rows, row.Place)
				if state.Acked[lease], row.Retained = &row, w.queues[row.QueueID].Settings.RetainMs != nil; row.Retained {
					done := model.Place{State: model.Done, QueueID: row.QueueID, Position: row.Age()}
					w.rows[done] = Row{Place: done, Message: row.Message}
				}
			}
		}
	}
	for _, command := range commands {
		for _, place := range command.Needs().Places {
			if row, ok := w.rows[place]; ok {
				state.Rows[place] = &row
			}
		}
	}
	w.readLines(state, commands)
	from := map[*Row]model.Place{}
	if claim != nil {
		ready := w.in(claim.QueueID, model.Ready)
		claim.Heads = ready[:min(len(ready), state.Demand(claim))]
		claim.Exhausted = len(claim.Heads) == len(ready)
		for _, head := range claim.Heads {
			from[head] = head.Place
		}
	}
	s := NewStep(state)
	for _, command := range commands {
		outcomes = append(outcomes, s.Apply(command))
	}
	if claim != nil {
		s.Deal(claim)
	}
	changes := s.Changes()
	w.write(changes, from)
	for _, q := range changes.Overfull {
		var glimpses []Glimpse
		for _, row := range slices.Concat(w.in(q.ID, model.Ready), w.in(q.ID, model.Blocked), w.in(q.ID, model.Delayed)) {
			glimpses = append(glimpses, Glimpse{row.Place, row.Age(), model.Or(row.Message.Priority, 0), row.Message.Size})
		}
		victims, _ := q.Victims(glimpses, len(glimpses))
		w.do(Sweep{Drop, victims})
	}
	w.last = changes
	return outcomes
}

// readLines reads as few followers as the engine would.
func (w *world) readLines(state *State, commands []Command) {
	var all Needs
	for _, command := range commands {
		all.Entries, all.Lines = append(all.Entries, command.Needs().Entries...), append(all.Lines, command.Needs().Lines...)
	}
	state.Lines = map[LineID]*Line{}
	for id, leaving := range state.WantedLines(all) {
		if line, stored := w.lines[id]; stored {
			followers := slices.DeleteFunc(w.in(id.QueueID, model.Blocked), func(row *Row) bool { return row.Message.OrderingKey != id.Key || row.Position < line.Floor })
			line.Followers = followers[:min(len(followers), leaving+int(max(0, *w.queues[id.QueueID].Settings.MaxUnackedPerKey-line.Out)))]
			state.Lines[id] = &line
		}
	}
}

func (w *world) write(changes Changes, from map[*Row]model.Place) {
	w.t.Helper()
	for _, row := range changes.Renewed {
		w.rows[row.Place] = *row
	}
	for _, row := range changes.Removed {
		delete(w.rows, row.Place)
	}
	for _, row := range changes.Leased {
		delete(w.rows, from[row])
		w.rows[row.Place] = *row
	}
	for _, row := range changes.Added {
		if row.State == model.DeadLetter {
			w.letters++
			row.Position = w.letters
		}
		if _, taken := w.rows[row.Place]; taken {
			w.t.Fatalf("two messages are at %+v", row.Place)
		}
		if w.rows[row.Place] = row; row.State == model.Ready {
			if floor := changes.Tallies[row.QueueID].Floors[row.Lane-1]; floor == 0 || floor > row.Position {
				w.t.Fatalf("the floor %d strands %+v", floor, row.Place)
			}
		}
	}
	for _, line := range changes.Lines {
		if w.lines[line.LineID] = *line; line.Out+line.Blocked == 0 {
			delete(w.lines, line.LineID)
		}
	}
	maps.Copy(w.lapsed, changes.Lapsed)
	for _, lease := range changes.Freed {
		delete(w.lapsed, lease)
	}
	for _, key := range changes.Keys {
		w.keys[key.Digest] = key
	}
	for id, tally := range changes.Tallies {
		if q := w.queues[id]; q != nil {
			q.Totals, q.LastPosition = q.Totals.Add(tally.Totals), max(q.LastPosition, tally.LastPosition)
			q.Bucket = cmp.Or(tally.Bucket, q.Bucket)
		} else if holder := w.holders[id]; holder != nil {
			holder.Leased, holder.Confirmed = holder.Leased+tally.Unacked, holder.Confirmed+tally.Published
		}
	}
	w.checkBooks()
}

func (w *world) checkBooks() {
	w.t.Helper()
	lines := map[LineID][2]int64{}
	for _, row := range w.rows {
		id := LineID{row.QueueID, row.Message.OrderingKey}
		switch count := lines[id]; {
		case id.Key == "":
		case row.State == model.Blocked && row.Position < w.lines[id].Floor:
			w.t.Fatalf("the line %+v strands %+v", w.lines[id], row.Place)
		case row.State == model.Blocked:
			lines[id] = [2]int64{count[0], count[1] + 1}
		case row.State == model.Ready, row.State == model.Unacked, row.isRetrying():
			lines[id] = [2]int64{count[0] + 1, count[1]}
		}
	}
	want(w.t, "the number of lines", len(w.lines), len(lines))
	for id, line := range w.lines {
		want(w.t, "the line of "+id.Key, [2]int64{line.Out, line.Blocked}, lines[id])
	}
	for id, q := range w.queues {
		counted, t := map[model.State]int64{}, q.Totals
		for place := range w.rows {
			if place.QueueID == id {
				counted[place.State]++
			}
		}
		left := t.Acked + t.Rejected + t.Expired + t.Maxlen + t.Purged + t.DeadLettered + t.Moved + t.Deleted + counted[model.DeadLetter]
		if t.Ready != counted[model.Ready] || t.Unacked != counted[model.Unacked] || t.Delayed != counted[model.Delayed] ||
			t.Blocked != counted[model.Blocked] || t.Dead != counted[model.Dead] || t.Done != counted[model.Done] || t.Published != t.Held()+left {
			w.t.Fatalf("the queue %s has the totals %+v and the rows %v", q.Name, t, counted)
		}
	}
}

func (w *world) do(command Command) Outcome {
	w.t.Helper()
	return w.step(nil, command)[0]
}

func entry(id string, change ...func(*Entry)) Entry {
	e := Entry{Queues: []string{"q"}, Message: model.Message{ID: id, Exchange: model.DefaultExchange, Persistent: true}}
	e.Message.SetBody(model.Text, []byte(id))
	for _, apply := range change {
		apply(&e)
	}
	return e
}

func publishing(entries ...Entry) *Publish { return &Publish{Entries: entries} }

func getting(want int) *Claim {
	return &Claim{QueueID: 1, Gated: true, Takers: []Taker{{Want: want, Stride: want}}}
}

func (w *world) get(want int) []model.Delivery {
	w.t.Helper()
	claim := getting(want)
	w.step(claim)
	return claim.Answer.Shares[0].Deliveries
}

func (w *world) giveBack(template model.Return, deliveries ...model.Delivery) {
	w.t.Helper()
	w.do(Return(template.For(model.LeasesOf(deliveries))))
}

// upkeep offers every message to each chore, which must pass over those whose time has not come.
func (w *world) upkeep() {
	w.t.Helper()
	for id := range w.queues {
		for _, row := range w.in(id, model.Unacked) {
			w.do(Return{{Lease: row.Lease(), Cause: model.Lapse}})
		}
		w.do(Sweep{Ripen, placesOf(w.in(id, model.Delayed))})
		w.do(Sweep{Expire, placesOf(slices.Concat(w.in(id, model.Blocked), w.in(id, model.Ready)))})
	}
}

// shown describes the first queue, such as "ready a b; dead c".
func (w *world) shown() string {
	var parts []string
	for _, state := range []model.State{model.Ready, model.Blocked, model.Unacked, model.Delayed, model.Dead, model.DeadLetter} {
		if rows := w.in(1, state); rows != nil {
			part := string(state)
			for _, row := range rows {
				part += " " + row.Message.ID
			}
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, "; ")
}

func idsOf(deliveries []model.Delivery) string {
	var ids []string
	for _, delivery := range deliveries {
		ids = append(ids, delivery.ID)
	}
	return strings.Join(ids, " ")
}

func want[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}
