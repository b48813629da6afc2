package engine

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/warrenmq/warren/storage/model"
	"github.com/warrenmq/warren/storage/pg"
	"github.com/warrenmq/warren/storage/rules"
)

// lineName is what the SQL function warren.line gives.
func lineName(id rules.LineID) []byte {
	return append(binary.BigEndian.AppendUint64(make([]byte, 0, 8+len(id.Key)), uint64(id.QueueID)), id.Key...)
}

func keyOf(lineName []byte) string { return string(lineName[8:]) }

// readLoneLines finds the lines in which messages that are being acked have always been alone, as most are. Their versions are
// the messages' positions, which come in runs, so that this costs far less than finding them by their keys.
func (r *reading) readLoneLines(p *pg.Pipeline, acks []model.Lease) {
	var queueIDs, firsts, lasts []int64
	for _, lease := range acks {
		if !lease.MayBeKeyed() {
			continue
		}
		if place, n := lease.Place(), len(lasts)-1; n >= 0 && queueIDs[n] == place.QueueID && lasts[n]+1 == place.Position {
			lasts[n]++
		} else {
			queueIDs, firsts, lasts = append(queueIDs, place.QueueID), append(firsts, place.Position), append(lasts, place.Position)
		}
	}
	if queueIDs == nil {
		return
	}
	p.Add(`
		SELECT l.* FROM unnest($1::bigint[], $2::bigint[], $3::bigint[]) AS run (queue_id, first, last), LATERAL (
			SELECT ctid, queue_id, line FROM warren.lines
			WHERE queue_id = run.queue_id AND version BETWEEN run.first AND run.last AND length = 1 AND out = 1 ORDER BY version OFFSET 0) l`,
		queueIDs, firsts, lasts,
	).Each(func(rows pgx.Rows) error {
		raw := rows.RawValues()
		id := rules.LineID{QueueID: decodeInt(raw[1]), Key: keyOf(raw[2])}
		r.state.Lines[id] = &rules.Line{LineID: id, Address: decodeAddress(raw[0]), Out: 1}
		return nil
	})
}

// selectLines finds the lines $1[n], whose versions are at least $2[n]. Of each it reads $3[n] followers, and more if fewer than
// $4[n] are out, though at most $5 more. It reads their messages for as long as those take at most $6 bytes. Only the holder of
// the queue's lock touches any of these rows, so they need no lock of their own.
const selectLines = `
	SELECT k.n, l.ctid, l.out, l.length - l.out, l.floor, f.ctid, f.position, f.deliveries, f.ready_at, f.expires_at,
	       CASE WHEN coalesce(sum(pg_column_size(f.message)) OVER (ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), 0) < $6 THEN f.message END,
	       l.lane, f.born
	FROM unnest($1::bytea[], $2::bigint[], $3::integer[], $4::bigint[]) WITH ORDINALITY AS k (line, floor, leaving, most_out, n)
	CROSS JOIN LATERAL (SELECT ctid, * FROM warren.lines WHERE line = k.line AND version >= k.floor ORDER BY version DESC LIMIT 1) l
	LEFT JOIN LATERAL (
		SELECT ctid, * FROM warren.blocked WHERE line = k.line AND position >= l.floor
		ORDER BY position LIMIT least(k.leaving + least(greatest(k.most_out - l.out, 0), $5), l.length - l.out)) f ON true`

// followerBytes bounds what one round trip reads of followers, all of which the next one writes again.
const followerBytes = 2 * StepBytes

// readLines comes after the queues and rows have been read, since those say which lines there are.
func (r *reading) readLines(p *pg.Pipeline, needs rules.Needs) {
	wanted := r.state.WantedLines(needs)
	if len(wanted) == 0 {
		return
	}
	var (
		ids           []rules.LineID
		floors, mosts []int64
		leaving       []int32
	)
	for id, count := range wanted {
		q := r.state.Queues[id.QueueID]
		ids, leaving = append(ids, id), append(leaving, int32(count))
		floors, mosts = append(floors, q.LineFloor), append(mosts, *q.Settings.MaxUnackedPerKey)
	}
	names := column(ids, func(id *rules.LineID) []byte { return lineName(*id) })
	p.Add(selectLines, names, floors, leaving, mosts, max(1, mostHeads/len(ids)), followerBytes).Each(func(rows pgx.Rows) error {
		raw := rows.RawValues()
		id := ids[decodeInt(raw[0])-1]
		line := r.state.Lines[id]
		if line == nil {
			line = &rules.Line{LineID: id, Address: decodeAddress(raw[1]), Out: decodeInt(raw[2]), Blocked: decodeInt(raw[3]), Floor: decodeInt(raw[4])}
			r.state.Lines[id], line.Lane = line, int32(decodeInt(raw[11]))
		}
		if raw[5] == nil {
			return nil
		}
		follower := &rules.Row{
			Place:   model.Place{State: model.Blocked, QueueID: id.QueueID, Position: decodeInt(raw[6])},
			Address: decodeAddress(raw[5]), Deliveries: int(decodeInt(raw[7])), Until: decodeTime(raw[8]), ExpiresAt: decodeTime(raw[9]),
			Born: decodeInt(raw[12]),
		}
		if line.Followers = append(line.Followers, follower); raw[10] == nil {
			return nil
		}
		follower.Message = new(model.Message)
		return decodeMessage(raw[10], nil, nil, follower.Message)
	})
}

// writeLines replaces each row by one with a higher version, which the next reader meets first.
func writeLines(p *pg.Pipeline, lines []*rules.Line) {
	var (
		old                                       []pgtype.TID
		names                                     [][]byte
		queueIDs, versions, outs, lengths, floors []int64
		lanes                                     []int32
	)
	for _, l := range lines {
		if l.Address != 0 {
			old = append(old, encodeAddress(l.Address))
		}
		if length := l.Out + l.Blocked; length > 0 {
			queueIDs, versions, names = append(queueIDs, l.QueueID), append(versions, l.Version), append(names, lineName(l.LineID))
			outs, lengths, floors, lanes = append(outs, l.Out), append(lengths, length), append(floors, l.Floor), append(lanes, l.Lane)
		}
	}
	if old != nil {
		p.Add(`DELETE FROM warren.lines WHERE ctid = ANY ($1)`, old)
	}
	if names != nil {
		p.Add(`INSERT INTO warren.lines
			SELECT unnest($1::bigint[]), unnest($2::bigint[]), unnest($3::bigint[]), unnest($4::bigint[]), unnest($5::bigint[]),
			       unnest($6::integer[]), unnest($7::bytea[])`,
			queueIDs, versions, lengths, outs, floors, lanes, names)
	}
}

// linesAfter selects the lines of the queue $1 whose versions are above $2, oldest first.
const linesAfter = ` FROM warren.lines WHERE queue_id = $1 AND version > greatest($2::bigint, (SELECT line_floor - 1 FROM warren.totals($1)))`

func scanLine(row pgx.Row, more ...any) (line model.Line, err error) {
	var name []byte
	if err = row.Scan(append([]any{&name, &line.Out, &line.Blocked}, more...)...); err == nil {
		line.Key = keyOf(name)
	}
	return line, err
}

// LongestLines lists up to "most" of a queue's lines, the longest first.
func (e *Engine) LongestLines(ctx context.Context, queueID int64, most int) (lines []model.Line, err error) {
	err = e.db.Look(ctx, func(p *pg.Pipeline) error {
		pg.Collect(p.Add(`
			SELECT line, out, length - out FROM (
				(SELECT * FROM warren.lines WHERE queue_id = $1 AND length > 1 ORDER BY length DESC LIMIT $3)
				UNION ALL (SELECT *`+linesAfter+` AND length = 1 ORDER BY version LIMIT $3) LIMIT $3) longest
			ORDER BY length DESC, line`, queueID, 0, most), &lines, func(row pgx.Row) (model.Line, error) { return scanLine(row) })
		return nil
	})
	return lines, err
}

// Realign brings a queue's lines to a new max_unacked_per_key. If it is cut short, each line still comes right as its messages leave.
func (e *Engine) Realign(ctx context.Context, vhost model.VhostRef, queueID, from, to int64) error {
	if to == from {
		return nil
	} else if to < from {
		_, err := e.sweepAll(ctx, Selection{QueueID: queueID, States: []model.State{model.Ready}}, e.Sweeping(vhost, rules.Reblock))
		return err
	}
	// A line that is refilled gets a new version, and so is met again if it has room for still more.
	walk, err := e.BeginWalk(ctx, queueID)
	for after, more := int64(0), true; more && err == nil; {
		var lines []model.Line
		last := after
		err = e.db.Look(ctx, func(p *pg.Pipeline) error {
			pg.Collect(p.Add(`SELECT line, out, length - out, version`+linesAfter+` ORDER BY version LIMIT $3`, queueID, after, partRows),
				&lines, func(row pgx.Row) (model.Line, error) { return scanLine(row, &last) })
			return nil
		})
		after, more = last, len(lines) == partRows && last < walk.UpTo
		if short := slices.DeleteFunc(lines, func(l model.Line) bool { return l.Out >= to || l.Blocked == 0 }); len(short) > 0 && err == nil {
			_, err = e.Do(vhost, rules.Refill(column(short, func(l *model.Line) rules.LineID { return rules.LineID{QueueID: queueID, Key: l.Key} })))
			if more = true; err == nil {
				walk, err = e.BeginWalk(ctx, queueID)
			}
		}
	}
	return err
}
