package engine

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/warrenmq/warren/storage/model"
	"github.com/warrenmq/warren/storage/pg"
	"github.com/warrenmq/warren/storage/rules"
)

// scanBytes bounds what one scan reads of the rows, and again of what is stored apart from them.
const scanBytes = 4 * StepBytes

// Selection says which of a queue's messages are wanted.
type Selection struct {
	QueueID int64
	States  []model.State
	// Filter also leaves out those whose TTL is over. With nil, only the places and sizes of messages are read.
	Filter *rules.Filter
}

// span is a stretch of a queue. It goes by age or, if only ready messages are wanted, may go by lane and position.
type span struct {
	inLanes bool
	// after has the lane, and the position or age, that come before it. upTo is the last age.
	after model.Place
	upTo  int64
	limit int
}

// keyOf is the "after" of the span that follows a message.
func (s span) keyOf(m *model.Peeked) model.Place {
	if s.inLanes {
		return model.Place{Lane: m.Lane, Position: m.Position}
	}
	return model.Place{Position: m.Age}
}

// part is what a scan has found.
type part struct {
	found []model.Peeked
	// next is the "after" of the rest of the span, or nil if there is none.
	next *model.Place
	// rows and bytes count what was looked at.
	rows, bytes int
	// last was the queue's last position.
	last int64
}

// source is one index's share of a span of the queue $1: up to $5 rows, from after the key ($2, $3) and up to the age $4.
// It has the columns rank and cursor, which are that key, and state, lane, position, lease, deliveries, until, expires_at,
// joined, born, outcome and message. A promoted message is in two, and counts where its cursor is its age.
type source struct{ cursor, columns, from string }

func (s source) sql(state model.State) string {
	return `(SELECT 0, ` + s.cursor + `, '` + string(state) + `', ` + s.columns + ` FROM ` + s.from + ` LIMIT $5)`
}

const (
	readyColumns   = `lane, position, NULL::bytea, deliveries, NULL::timestamptz, expires_at, joined, born, 0, message`
	blockedColumns = `0, position, NULL::bytea, deliveries, NULL::timestamptz, expires_at, NULL::bigint, born, 0, message`
	leasedColumns  = `0, ` + leasePosition + `, lease, deliveries, deadline, NULL::timestamptz, joined, born, 0, message`
	delayedColumns = `0, position, NULL::bytea, deliveries, due_at, NULL::timestamptz, joined, born, 0, message`
	deadColumns    = `0, position, NULL::bytea, deliveries, NULL::timestamptz, NULL::timestamptz, NULL::bigint, born, 0, message`
	doneColumns    = `0, position, NULL::bytea, deliveries, finished_at, NULL::timestamptz, NULL::bigint, born, outcome, message`

	leasesAfter = `warren.leased WHERE lease > int8send($1) || int8send($3 + 1) AND `
	// hasID names the queue in a form that no index serves, so that only the index of ids can.
	hasID = ` WHERE hashtextextended((message).id, queue_id) = hashtextextended($6, $1) AND (queue_id = $1) IS TRUE AND `

	readyInLanes = `
		(SELECT lane, position, 'ready', ` + readyColumns + ` FROM (
			SELECT r.* FROM warren.lanes($1) l, LATERAL (
				SELECT * FROM warren.ready WHERE queue_id = $1 AND lane = l.lane AND position >= greatest(l.floor, CASE l.lane WHEN $2 THEN $3 + 1 END)
				ORDER BY position LIMIT $5) r
			WHERE l.lane >= $2) r LIMIT $5)`
)

func inSpan(cursor string) string {
	return cursor + ` > $3 AND ` + cursor + ` <= $4 ORDER BY ` + cursor
}

// sources cover each state. Those of sourcesByID take their place in a search for the message id $6.
var (
	sources = map[model.State][]source{
		model.Ready: {
			{`position`, readyColumns, `(SELECT r.* FROM warren.lanes($1) l, LATERAL (
				SELECT * FROM warren.ready WHERE queue_id = $1 AND lane = l.lane AND position BETWEEN greatest(l.floor, $3 + 1) AND $4
				ORDER BY position LIMIT $5) r) r ORDER BY position`},
			{`joined`, readyColumns, `warren.promoted($1, $3) WHERE joined <= $4 ORDER BY joined`},
		},
		model.Blocked: {{`position`, blockedColumns, `warren.still_blocked($1, $3) WHERE position <= $4 ORDER BY position`}},
		model.Unacked: {
			{leasePosition, leasedColumns, leasesAfter + `lease <= int8send($1) || int8send($4) || int8send(-1) ORDER BY lease`},
			// An index for these would cost every delivery of a key's follower, so all of the later leases are looked at.
			{`joined`, leasedColumns, leasesAfter + `lease < int8send($1 + 1) AND (SELECT line_floor > 0 FROM warren.totals($1)) AND ` + inSpan(`joined`)},
		},
		model.Delayed: {
			{`position`, delayedColumns, `warren.delayed WHERE queue_id = $1 AND ` + inSpan(`position`)},
			{`joined`, delayedColumns, `warren.delayed WHERE queue_id = $1 AND joined <> position AND ` + inSpan(`joined`)},
		},
		model.Dead: {{`position`, deadColumns, `warren.dead WHERE queue_id = $1 AND ` + inSpan(`position`)}},
		model.Done: {{`position`, doneColumns, `warren.done WHERE queue_id = $1 AND ` + inSpan(`position`)}},
	}
	sourcesByID = map[model.State][]source{
		model.Delayed: {{`coalesce(joined, position)`, delayedColumns, `warren.delayed` + hasID + inSpan(`coalesce(joined, position)`)}},
		model.Dead:    {{`position`, deadColumns, `warren.dead` + hasID + inSpan(`position`)}},
		model.Done:    {{`position`, doneColumns, `warren.done` + hasID + inSpan(`position`)}},
	}
)

// scanning is the statement for a span. All states are read in one snapshot, so a message on its way between them is met once.
// It reads the messages if $7, for as long as they take at most $8 bytes.
func scanning(states []model.State, inLanes, byID bool) string {
	var selects []string
	for _, state := range model.States {
		chosen := sources[state]
		switch {
		case !slices.Contains(states, state):
			continue
		case inLanes:
			chosen, selects = nil, append(selects, readyInLanes)
		case byID && sourcesByID[state] != nil:
			chosen = sourcesByID[state]
		}
		for _, s := range chosen {
			selects = append(selects, s.sql(state))
		}
	}
	// The first line gives the parameters their types, and a row even if there is no message.
	return `
		WITH typed AS (SELECT $1::bigint, $2::integer, $3::bigint, $4::bigint, $5::integer, $6::text)
		SELECT (SELECT position FROM warren.totals($1)), (SELECT doubted_up_to FROM warren.queues WHERE id = $1), listed.* FROM (SELECT) one LEFT JOIN (
			SELECT rank, cursor, state, lane, position, lease, deliveries, until, expires_at <= now(), coalesce(joined, position), born, outcome, (message).size,
			       CASE WHEN $7 AND coalesce(sum(pg_column_size(message)) OVER (ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), 0) < $8 THEN message END
			FROM (SELECT * FROM (` + strings.Join(selects, " UNION ALL ") + `) AS every (
				rank, cursor, state, lane, position, lease, deliveries, until, expires_at, joined, born, outcome, message) ORDER BY rank, cursor LIMIT $5) first
		) listed ON true`
}

// scan reads the first part of a span, without a lock, and keeps the messages that meet the selection's filter.
func (e *Engine) scan(ctx context.Context, selection Selection, s span) (found part, err error) {
	filter, id := selection.Filter, (*string)(nil)
	if filter != nil && len(filter.MessageIDs) == 1 {
		id = &filter.MessageIDs[0]
	}
	err = e.db.Look(ctx, func(p *pg.Pipeline) error {
		var (
			key        model.Place
			apartBytes int
		)
		found = part{}
		p.Add(scanning(selection.States, s.inLanes, id != nil),
			selection.QueueID, s.after.Lane, s.after.Position, s.upTo, s.limit, id, filter != nil, scanBytes,
		).Each(func(rows pgx.Rows) error {
			raw := rows.RawValues()
			if found.last = decodeInt(raw[0]); raw[2] == nil || found.next != nil {
				return nil
			}
			if filter != nil && raw[15] == nil || apartBytes >= scanBytes {
				found.next = &key
				return nil
			}
			key = model.Place{Lane: int32(decodeInt(raw[2])), Position: decodeInt(raw[3])}
			if found.rows, found.bytes = found.rows+1, found.bytes+len(raw[15]); found.rows == s.limit {
				found.next = &key
			}
			m, err := decodePeeked(selection.QueueID, raw)
			switch hasExpired := raw[10] != nil && raw[10][0] == 1; {
			case err != nil, s.keyOf(&m) != key:
			case filter == nil:
				found.found = append(found.found, m)
			case !hasExpired && filter.MayMatch(&m):
				if found.found = append(found.found, m); filter.NeedsWhole(&m.Message) {
					apartBytes, found.bytes = apartBytes+m.Weight(), found.bytes+m.Weight()
				}
			}
			return err
		})
		return nil
	})
	if err == nil && filter != nil {
		found.found, err = e.makeWhole(ctx, found.found, filter.NeedsWhole)
		found.found = slices.DeleteFunc(found.found, func(m model.Peeked) bool { return !filter.MatchesContent(&m.Message) })
	}
	return found, err
}

func decodePeeked(queueID int64, raw [][]byte) (m model.Peeked, err error) {
	m.Place = model.Place{State: model.State(raw[4]), QueueID: queueID, Lane: int32(decodeInt(raw[5])), Position: decodeInt(raw[6])}
	if m.State == model.Unacked {
		m.Place = model.Lease(raw[7]).Place()
	}
	m.Count, m.Until, m.Age, m.Size = int(decodeInt(raw[8])), decodeTime(raw[9]), decodeInt(raw[11]), int(decodeInt(raw[14]))
	if m.Handle = (model.Handle{QueueID: queueID, Born: m.Age}); raw[12] != nil {
		m.Handle.Born = decodeInt(raw[12])
	}
	if m.State == model.Done {
		m.Outcome = model.Outcomes[decodeInt(raw[13])]
	}
	earlier := m.Count
	if !slices.Contains(Waiting, m.State) {
		earlier-- // these are shown as they were last delivered
	}
	if m.Redelivered = rules.Redelivered(earlier, m.Age, decodeInt(raw[1])); raw[15] == nil {
		return m, nil
	}
	return m, decodeMessage(raw[15], nil, nil, &m.Message)
}

// makeWhole reads what is stored apart from those of the messages that need it. It leaves out any that has gone meanwhile.
func (e *Engine) makeWhole(ctx context.Context, found []model.Peeked, needs func(*model.Message) bool) ([]model.Peeked, error) {
	var ids []int64
	for i := range found {
		if m := &found[i].Message; !m.IsWhole() && needs(m) {
			ids = append(ids, m.BodyID, m.HeadersID)
		}
	}
	if ids == nil {
		return found, nil
	}
	stored := map[int64][]byte{}
	err := e.db.Look(ctx, func(p *pg.Pipeline) error {
		p.Add(`SELECT id, body FROM warren.bodies WHERE id = ANY ($1)`, ids).Each(func(rows pgx.Rows) error {
			raw := rows.RawValues()
			stored[decodeInt(raw[0])] = slices.Clone(raw[1])
			return nil
		})
		return nil
	})
	for i := range found {
		setApart(&found[i].Message, stored[found[i].BodyID], stored[found[i].HeadersID])
	}
	return slices.DeleteFunc(found, func(m model.Peeked) bool { return !m.IsWhole() && needs(&m.Message) }), err
}
