package rules

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/warrenmq/warren/storage/model"
)

// plainQueue is a queue as the manual describes it: one list, searched from end to end for everything.
type plainQueue struct {
	model.QueueSettings
	now, arrivals int64
	messages      []*plainMessage
	totals        model.Totals
	// stirred are the keys that something has happened to since the lines were last filled.
	stirred []string
	// urgencies are those of each key's last message to be let out.
	urgencies map[string]int
}

type plainMessage struct {
	id, key string
	state   model.State
	// urgency is the priority with which it is delivered.
	priority, urgency, deliveries int
	returned                      bool
	// turn orders messages, and age is the turn with which they joined the queue. until and expires are times, or 0.
	turn, age, until, expires int64
}

func (q *plainQueue) in(states ...model.State) []*plainMessage {
	found := slices.DeleteFunc(slices.Clone(q.messages), func(m *plainMessage) bool { return !slices.Contains(states, m.state) })
	slices.SortFunc(found, func(a, b *plainMessage) int { return cmp.Compare(a.turn, b.turn) })
	return found
}

func (q *plainQueue) ready() []*plainMessage {
	ready := q.in(model.Ready)
	fresh := map[bool]int{false: 1}
	slices.SortStableFunc(ready, func(a, b *plainMessage) int {
		return cmp.Or(b.urgency-a.urgency, fresh[a.returned]-fresh[b.returned])
	})
	return ready
}

func (q *plainQueue) leave(m *plainMessage, total *int64) {
	if q.RetainMs != nil {
		q.totals.Done++
	}
	m.state, q.stirred = "", append(q.stirred, m.key)
	*total++
}

func (q *plainQueue) toBack(m *plainMessage) {
	q.arrivals++
	m.turn, m.age = q.arrivals, q.arrivals
}

// out counts the messages that a key has out, apart from one.
func (q *plainQueue) out(key string, apartFrom *plainMessage) (out int64) {
	for _, m := range q.in(model.Ready, model.Unacked, model.Delayed) {
		if m != apartFrom && m.key == key && (m.state != model.Delayed || m.returned) {
			out++
		}
	}
	return out
}

func (q *plainQueue) isFull(key string, apartFrom *plainMessage) bool {
	return key != "" && q.out(key, apartFrom) >= *q.MaxUnackedPerKey
}

func (q *plainQueue) letOut(m *plainMessage) {
	if m.key != "" && q.out(m.key, m) > 0 {
		m.urgency = min(m.priority, q.urgencies[m.key])
	}
	q.urgencies[m.key] = m.urgency
}

func (q *plainQueue) blocked(key string) []*plainMessage {
	return slices.DeleteFunc(q.in(model.Blocked), func(m *plainMessage) bool { return m.key != key })
}

// fill ends each event.
func (q *plainQueue) fill() {
	for _, key := range q.stirred {
		for _, m := range q.blocked(key) {
			if q.isFull(key, nil) || q.hasExpired(m) {
				break
			}
			q.arrivals++
			m.state, m.turn = model.Ready, q.arrivals
			q.letOut(m)
		}
	}
	q.stirred = nil
}

func (q *plainQueue) hasExpired(m *plainMessage) bool { return m.expires != 0 && m.expires <= q.now }

func (q *plainQueue) wait(m *plainMessage, delay int64) {
	switch m.urgency = m.priority; {
	case q.hasExpired(m):
		q.leave(m, &q.totals.Expired)
	case delay > 0:
		m.state, m.until = model.Delayed, min(q.now+delay, cmp.Or(m.expires, math.MaxInt64))
	default:
		if m.state = model.Ready; m.expires == 0 && q.MessageTTLMs != nil {
			m.expires = q.now + *q.MessageTTLMs
		}
		if q.stirred = append(q.stirred, m.key); !m.returned && (q.isFull(m.key, m) || len(q.blocked(m.key)) > 0) {
			m.state = model.Blocked
		} else if !m.returned {
			q.letOut(m)
		}
	}
}

func (q *plainQueue) excess(more int) int {
	return len(q.in(model.Ready, model.Blocked, model.Delayed)) + more - int(model.Or(q.MaxLength, math.MaxInt32))
}

func (q *plainQueue) publish(entries []Entry) (taken bool) {
	if q.Refuses() && q.excess(len(entries)) > 0 {
		return false
	}
	for _, e := range entries {
		m := &plainMessage{id: e.Message.ID, key: e.Message.OrderingKey, priority: min(*e.Message.Priority, model.Or(q.MaxPriority, 0))}
		q.messages, q.totals.Published = append(q.messages, m), q.totals.Published+1
		q.toBack(m)
		q.wait(m, e.DelayMs)
	}
	for q.fill(); q.Drops() && q.excess(0) > 0; {
		q.leave(slices.MinFunc(q.in(model.Ready, model.Blocked, model.Delayed), func(a, b *plainMessage) int {
			return cmp.Or(a.priority-b.priority, cmp.Compare(a.age, b.age))
		}), &q.totals.Maxlen)
	}
	q.fill()
	return true
}

func (q *plainQueue) get(most int) (ids []string) {
	ready := q.ready()
	for _, m := range ready[:min(most, len(ready), int(model.Or(q.MaxUnacked, 1000))-len(q.in(model.Unacked)))] {
		m.state, m.deliveries, m.until, q.totals.Delivered = model.Unacked, m.deliveries+1, q.now+*q.LeaseMs, q.totals.Delivered+1
		ids = append(ids, fmt.Sprint(m.id, m.deliveries))
	}
	return ids
}

func (q *plainQueue) giveBack(m *plainMessage, cause model.Cause, delay int64) {
	switch m.returned = true; {
	case cause == model.Release:
		m.deliveries--
		q.wait(m, delay)
	case cause == model.Refuse:
		q.leave(m, &q.totals.Rejected)
	case cause == model.Park || m.deliveries >= *q.MaxDeliveries:
		m.state, m.turn, q.stirred = model.Dead, m.age, append(q.stirred, m.key)
	default:
		q.wait(m, delay)
	}
	q.fill()
}

func (q *plainQueue) pass(ms int64) {
	q.now += ms
	for _, m := range q.in(model.Unacked) {
		if m.until <= q.now {
			q.giveBack(m, model.Lapse, 0)
		}
	}
	for _, m := range q.in(model.Delayed) {
		if m.until <= q.now {
			if q.wait(m, 0); !m.returned {
				q.toBack(m)
			}
		}
	}
	q.fill()
	for _, m := range slices.Concat(q.in(model.Blocked), q.ready()) {
		if q.hasExpired(m) {
			q.leave(m, &q.totals.Expired)
		}
	}
	q.fill()
}

func (q *plainQueue) shown() (text string) {
	for _, messages := range [][]*plainMessage{q.ready(), q.in(model.Blocked), q.in(model.Unacked), q.in(model.Delayed), q.in(model.Dead)} {
		for i, m := range messages {
			if i == 0 {
				text += "; " + string(m.state)
			}
			text += " " + m.id
		}
	}
	return text[min(len(text), 2):]
}

func sometimes[T any](random *rand.Rand, value T) *T {
	if random.IntN(2) == 0 {
		return nil
	}
	return &value
}

// trial does the same to the rules and to a plain queue.
type trial struct {
	*world
	plain *plainQueue
	// issued are all deliveries so far, so most are settled too late.
	issued []model.Delivery
	ids    int
	// keys are the ordering keys that messages may have.
	keys []string
}

func (x *trial) entries() (entries []Entry) {
	for range 1 + x.random.IntN(3) {
		x.ids++
		entries = append(entries, entry(fmt.Sprint("m", x.ids), func(e *Entry) {
			e.Message.Priority, e.DelayMs = new(x.random.IntN(4)), 15_000*int64(x.random.IntN(6)/5)
			e.Message.OrderingKey = x.keys[x.random.IntN(len(x.keys))]
		}))
	}
	return entries
}

func (x *trial) wantDelivered(claim *Claim, plain []string) {
	var got []string
	for _, delivery := range claim.Answer.Shares[0].Deliveries {
		got, x.issued = append(got, fmt.Sprint(delivery.ID, delivery.Count)), append(x.issued, delivery)
	}
	want(x.t, "the deliveries", got, plain)
}

// held returns one of the last deliveries, and its message in the plain queue if its lease is still good.
func (x *trial) held() (model.Lease, *plainMessage) {
	i := len(x.issued) - 1 - x.random.IntN(min(len(x.issued), 6))
	delivery := x.issued[i]
	if !slices.ContainsFunc(x.issued[i+1:], func(later model.Delivery) bool { return later.ID == delivery.ID }) {
		for _, m := range x.plain.in(model.Unacked) {
			if m.id == delivery.ID {
				return delivery.Lease, m
			}
		}
	}
	return delivery.Lease, nil
}

func (x *trial) act() {
	switch action := x.random.IntN(12); {
	case action < 2:
		entries := x.entries()
		want(x.t, "the publish is taken", x.do(publishing(entries...)).Err == nil, x.plain.publish(entries))
	case action < 4 && !x.plain.Limited() && len(x.plain.ready()) == 0:
		entries, claim := x.entries(), getting(1+x.random.IntN(3))
		x.step(claim, publishing(entries...))
		x.plain.publish(entries)
		x.wantDelivered(claim, x.plain.get(claim.Want()))
	case action < 6 || x.issued == nil:
		claim := getting(1 + x.random.IntN(3))
		x.step(claim)
		x.wantDelivered(claim, x.plain.get(claim.Want()))
	case action < 7:
		lease, m := x.held()
		if want(x.t, "the ack is good", x.do(Ack{lease}).Done == 1, m != nil); m != nil {
			x.plain.leave(m, &x.plain.totals.Acked)
		}
	case action < 10:
		lease, m := x.held()
		returned := model.Return{Lease: lease, Cause: []model.Cause{model.Requeue, model.Requeue, model.Refuse, model.Park, model.Release, model.Abandon}[x.random.IntN(6)]}
		if returned.Cause == model.Requeue || returned.Cause == model.Release {
			returned.DelayMs = sometimes(x.random, int64(12_000))
		}
		if want(x.t, "the return is good", x.do(Return{returned}).Done == 1, m != nil); m != nil {
			x.plain.giveBack(m, returned.Cause, model.Or(returned.DelayMs, 0))
		}
	case action < 11 || x.random.IntN(8) > 0:
		ms := x.random.Int64N(20_000)
		x.pass(ms)
		x.upkeep()
		x.plain.pass(ms)
	default:
		x.do(Sweep{Purge, placesOf(x.in(1, model.Ready))})
		for _, m := range x.plain.ready() {
			x.plain.leave(m, &x.plain.totals.Purged)
		}
	}
	x.plain.fill()
}

func TestTheRulesBehaveLikeAPlainQueue(t *testing.T) {
	var all model.Totals
	for seed := range uint64(120) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			settings := model.QueueSettings{
				MaxPriority: sometimes(random, 2), MessageTTLMs: sometimes(random, int64(40_000)), MaxDeliveries: new(2 + random.IntN(8)),
				MaxLength: sometimes(random, 3+random.Int64N(5)), Overflow: sometimes(random, model.DropHead),
				MaxUnackedPerKey: sometimes(random, int64(2)), MaxUnacked: sometimes(random, int64(3)), RetainMs: sometimes(random, int64(1)),
			}
			x := &trial{world: newWorld(t, settings), plain: &plainQueue{QueueSettings: settings.WithDefaults(), now: 1, urgencies: map[string]int{}}}
			x.random, x.keys = random, [][]string{{""}, {"a"}, {"", "a", "b", "c"}}[seed%3]
			for range 300 {
				x.act()
				want(t, "the queue", x.shown(), x.plain.shown())
				totals := x.queues[1].Totals
				all.Blocked += totals.Blocked
				totals.Ready, totals.Blocked, totals.Unacked, totals.Delayed, totals.Retrying, totals.Dead, totals.Bytes = 0, 0, 0, 0, 0, 0, 0
				want(t, "the totals", totals, x.plain.totals)
			}
			all = all.Add(x.queues[1].Totals)
		})
	}
	if min(all.Acked, all.Rejected, all.Expired, all.Maxlen, all.Purged, all.Dead, all.Blocked) < 50 {
		t.Errorf("some fates were too rare for the test to show much: %+v", all)
	}
}
