package rules

import (
	"cmp"
	"math"
	"slices"

	"github.com/warrenmq/warren/storage/model"
)

// The messages of a queue that share an ordering key form a line. Its first max_unacked_per_key are out: ready, unacked or
// waiting for a retry. The others are blocked, and so cost a claim nothing. Only the holder of the queue's lock changes a line.

// LineID names a line.
type LineID struct {
	QueueID int64
	Key     string
}

// Line is what is stored of a line that has messages.
type Line struct {
	LineID
	Out, Blocked int64
	// Lane is that of the last message that was let out.
	Lane int32
	// Floor is at or below the position of each blocked message.
	Floor int64
	// Version is a position that the queue gave the line when it last changed. If that change left a new message alone in
	// it, it is that message's position, by which its ack finds the line cheaply. Address is where the engine found it, or 0.
	Version int64
	Address uint64
	// Followers are the first of the blocked messages, as many as WantedLines asks for and there may be room for in the line.
	Followers []*Row
}

// WantedLines names the lines that commands may change and the state lacks, once their rows have been read. For each, it counts the messages
// that may leave, and so the followers to read.
func (state *State) WantedLines(needs Needs) map[LineID]int {
	wanted := map[LineID]int{}
	want := func(q *Queue, key string, leaving int) {
		if key != "" && q != nil && q.Locked && q.LineFloor != 0 && state.Lines[LineID{q.ID, key}] == nil {
			wanted[LineID{q.ID, key}] += leaving
		}
	}
	for _, row := range state.Acked {
		want(state.Queues[row.QueueID], row.Message.OrderingKey, 1)
	}
	for _, row := range state.Rows {
		if row.Message != nil {
			want(state.Queues[row.QueueID], row.Message.OrderingKey, 1)
		}
	}
	for _, id := range needs.Lines {
		want(state.Queues[id.QueueID], id.Key, 0)
	}
	var byName map[string]*Queue
	for _, entry := range needs.Entries {
		if entry.Message.OrderingKey == "" {
			continue
		}
		if byName == nil {
			byName = map[string]*Queue{}
			for _, q := range state.Queues {
				byName[q.Name] = q
			}
		}
		for _, name := range entry.Queues {
			want(byName[name], entry.Message.OrderingKey, 0)
		}
	}
	return wanted
}

// line is a line as the step has changed it. Its Floor and Followers cover only the messages that were blocked before the step.
type line struct {
	Line
	queue *queue
	// arrivals are the indexes in Changes.Added of the messages that the step has blocked, in order.
	arrivals []int
	changed  bool
	// newHead is the position of the last message that the step has let out for the first time, or 0.
	newHead int64
}

func (l *line) hasStoredFollowers() bool { return l.Blocked > int64(len(l.arrivals)) }

func (s *Step) line(q *queue, key string) *line {
	id := LineID{q.ID, key}
	l := s.lines[id]
	if l == nil {
		l = &line{Line: model.Or(s.Lines[id], Line{LineID: id}), queue: q}
		s.lines[id], s.touched = l, append(s.touched, l)
	}
	return l
}

// countInLine keeps a line in step with its rows, as they come and go for any reason but a claim.
func (s *Step) countInLine(row *Row, change int64) {
	if row.Message.OrderingKey == "" || s.queues[row.QueueID] == nil {
		return
	}
	switch q, key := s.queues[row.QueueID], row.Message.OrderingKey; {
	case row.State == model.Blocked:
		l := s.line(q, key)
		l.Blocked, l.changed = l.Blocked+change, true
	case row.State == model.Ready, row.State == model.Unacked, row.isRetrying():
		l := s.line(q, key)
		if l.Out, l.changed = l.Out+change, true; row.Position > q.LastPosition {
			l.newHead = row.Position
		}
	}
}

// firstBlocked is at or below the position of each blocked message of a line.
func (s *Step) firstBlocked(l *line) int64 {
	for len(l.Followers) > 0 && s.gone[l.Followers[0].Place] {
		l.Floor, l.Followers = l.Followers[0].Position+1, l.Followers[1:]
	}
	if len(l.Followers) > 0 {
		l.Floor = l.Followers[0].Position
	}
	first := int64(math.MaxInt64)
	if l.hasStoredFollowers() {
		first = l.Floor
	}
	if len(l.arrivals) > 0 {
		first = min(first, s.changes.Added[l.arrivals[0]].Position)
	}
	return first
}

// mustWait tells whether a message has to be blocked, if so many of those that are out are the message itself.
// One that has been out before does only after max_unacked_per_key was lowered.
func (s *Step) mustWait(q *queue, row *Row, itself int64) bool {
	if row.Message.OrderingKey == "" {
		return false
	}
	l := s.line(q, row.Message.OrderingKey)
	return l.Out-itself >= *q.Settings.MaxUnackedPerKey || s.firstBlocked(l) < row.Age()
}

// laneInLine is the lane of a message that is about to be let out for the first time. Priority does not act within a key, so it
// is none before the lane of those that are out.
func (s *Step) laneInLine(q *queue, message *model.Message) int32 {
	own := lane(q.Settings, message.Priority, false)
	if message.OrderingKey == "" {
		return own
	}
	l := s.line(q, message.OrderingKey)
	if l.Out == 0 || own > l.Lane {
		l.Lane = own
	}
	return l.Lane
}

// block puts a message into its line, at the position where it joined the queue.
func (s *Step) block(q *queue, row Row) {
	row.State, row.Lane, row.Position, row.Joined = model.Blocked, 0, row.Age(), 0
	l := s.line(q, row.Message.OrderingKey)
	at, _ := slices.BinarySearchFunc(l.arrivals, row.Position, func(i int, position int64) int { return cmp.Compare(s.changes.Added[i].Position, position) })
	l.arrivals = slices.Insert(l.arrivals, at, len(s.changes.Added))
	s.add(row)
}

// fillLines lets blocked messages follow those that have left. It runs once, after the commands, which may name those messages too.
func (s *Step) fillLines() {
	for _, l := range s.touched[s.filled:] {
		for more := true; more && l.Blocked > 0 && l.Out < *l.queue.Settings.MaxUnackedPerKey; {
			more = s.promote(l)
		}
	}
	s.filled = len(s.touched)
}

// promote makes the first blocked message of a line ready, behind all that is ready already.
func (s *Step) promote(l *line) bool {
	first, index := s.firstBlocked(l), len(s.changes.Added)
	switch {
	case len(l.arrivals) > 0 && s.changes.Added[l.arrivals[0]].Position == first:
		index, l.arrivals = l.arrivals[0], l.arrivals[1:]
	case len(l.Followers) == 0 || l.Followers[0].Message == nil:
		if l.Out == 0 {
			s.changes.Stalled = append(s.changes.Stalled, l.LineID)
		}
		return false
	case s.hasExpired(l.Followers[0]):
		return false // upkeep is about to take it away, and fills the line then
	default:
		s.remove(l.Followers[0])
		s.add(*l.Followers[0])
	}
	row := &s.changes.Added[index]
	s.count(row, -1)
	row.State, row.Lane, row.Joined, row.Position = model.Ready, s.laneInLine(l.queue, row.Message), row.Position, l.queue.nextPosition()
	s.count(row, 1)
	l.Out, l.Blocked, l.changed, l.newHead = l.Out+1, l.Blocked-1, true, row.Position
	l.queue.entrants = append(l.queue.entrants, index)
	return true
}

func (s *Step) concludeLine(l *line) {
	if !l.changed {
		return
	}
	tally := &l.queue.tally
	tally.Keyed = true
	if l.Floor = s.firstBlocked(l); len(l.arrivals) > 0 {
		lower(&tally.BlockedFloor, s.changes.Added[l.arrivals[0]].Position)
	}
	if length := l.Out + l.Blocked; length > 0 {
		if l.Version = l.newHead; length > 1 || l.newHead == 0 {
			l.Version = l.queue.nextPosition()
		}
		lower(&tally.LineFloor, l.Version)
	}
	s.changes.Lines = append(s.changes.Lines, &l.Line)
}

// Refill lets out as many messages of these lines as their queues allow, or as the step has read.
type Refill []LineID

// Needs implements Command.
func (r Refill) Needs() Needs {
	needs := Needs{Lines: r}
	for _, id := range r {
		needs.addQueue(id.QueueID)
	}
	return needs
}

func (r Refill) apply(s *Step) Outcome {
	for _, id := range r {
		if q := s.queues[id.QueueID]; q != nil {
			s.line(q, id.Key)
		}
	}
	return Outcome{}
}
