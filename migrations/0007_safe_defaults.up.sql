-- Defaults that lose no message: what a full queue does, when a queue or a dedup key ends, and what SQL may publish.

-- Nodes of version 6 would drop what these rules keep. A table in a publication needs a key before it can be updated.
ALTER TABLE warren.compatibility ADD PRIMARY KEY (oldest_supported);
UPDATE warren.compatibility SET oldest_supported = 7;

------------------------------------------------------------------------------------------------ Length limits

-- NULL is the default, which depends on the queue's other settings. Without a limit, drop-head has never acted.
ALTER TABLE warren.queues ALTER overflow DROP NOT NULL, ALTER overflow DROP DEFAULT;
UPDATE warren.queues SET overflow = NULL WHERE overflow = 'drop-head' AND max_length IS NULL AND max_bytes IS NULL;

-- For finding the exchanges that a full queue would stop.
CREATE INDEX ON warren.exchanges (alternate_exchange, vhost_id) WHERE alternate_exchange IS NOT NULL;

-- Locks the named queues and the others given by id, then reads what a publish to the named ones must know.
-- The reading is a later statement, so it sees everything that an earlier holder of the lock did.
DROP FUNCTION warren.lock_targets;
CREATE FUNCTION warren.lock_targets(vhost integer, names text[], others bigint[])
RETURNS TABLE (id bigint, name text, durable boolean, max_priority integer, ttl_ms bigint, length bigint, bytes bigint,
               empty boolean, lease_ms integer, max_length bigint, max_bytes bigint, overflow text,
               exclusive boolean, auto_delete boolean, expires_ms bigint, dead_letter_exchange text)
LANGUAGE plpgsql AS $$
#variable_conflict use_column
DECLARE
    ids     bigint[];
    ignored text;
BEGIN
    SELECT array_agg(q.id) INTO ids
    FROM unnest(names) AS wanted, LATERAL (SELECT id FROM warren.queues WHERE vhost_id = vhost AND name = wanted LIMIT 1) q;
    ignored := warren.lock(3, ids || others);
    RETURN QUERY
        SELECT q.id, q.name::text COLLATE "default", q.durable, coalesce(q.max_priority, 0), coalesce(q.message_ttl_ms, -1),
               t.ready + t.delayed, t.bytes,
               t.ready = 0 AND num_nonnulls(q.max_length, q.max_bytes, q.max_priority, q.sole_consumer_id) = 0, q.lease_ms::integer,
               q.max_length, q.max_bytes, q.overflow, q.exclusive, q.auto_delete, q.expires_ms, q.dead_letter_exchange
        FROM warren.queues q, warren.totals(q.id) t
        WHERE q.id = ANY (ids);
END $$;

-- The condition keeps every other statement on the primary key. Priorities from 32 up are always a queue's highest.
CREATE INDEX ON warren.delayed (queue_id, coalesce((message).priority, 0), position) WHERE coalesce((message).priority, 0) < 32;

-- The first "most" messages that a full queue would drop: the lowest priority first, and within it the oldest.
-- One that has been returned is older than any that was never delivered. A delayed message has no lane.
CREATE FUNCTION warren.drop_order(of_queue bigint, max_priority integer, has_delayed boolean, most bigint)
RETURNS TABLE (lane integer, "position" bigint, size integer) LANGUAGE sql STABLE AS $$
    SELECT lane, position, size FROM (
        SELECT l.lane AS rank, l.lane, r.* FROM warren.lanes(of_queue, max_priority) l, LATERAL (
            SELECT position, (message).size FROM warren.ready
            WHERE queue_id = of_queue AND lane = l.lane AND position >= l.floor ORDER BY position LIMIT most) r
        UNION ALL
        (SELECT warren.lane(max_priority, (message).priority, false), NULL, position, (message).size FROM warren.delayed
         WHERE has_delayed AND queue_id = of_queue AND coalesce((message).priority, 0) < 32 AND coalesce((message).priority, 0) < max_priority
         ORDER BY coalesce((message).priority, 0), position LIMIT most)
        UNION ALL
        SELECT * FROM (
            SELECT warren.lane(max_priority, (message).priority, false) AS rank, NULL::integer, position, (message).size FROM warren.delayed
            WHERE has_delayed AND queue_id = of_queue ORDER BY position LIMIT most) oldest
        WHERE rank = warren.lane(max_priority, max_priority, false)
    ) candidates ORDER BY (rank + 1) / 2 DESC, rank, position LIMIT most
$$;

-- Whether a queue that holds so many messages and bytes is over a limit.
CREATE FUNCTION warren.is_over(q warren.queues, length bigint, bytes bigint) RETURNS boolean
LANGUAGE sql IMMUTABLE RETURN (length > q.max_length OR bytes > q.max_bytes) IS TRUE;

-- How many messages a queue would have to drop to be within its limits, beginning with those that can never fit.
CREATE FUNCTION warren.excess(of_queue bigint) RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN t.bytes > q.max_bytes THEN (
        SELECT count(*) FROM (
            SELECT row_number() OVER in_turn AS n, sum(size) OVER in_turn - size AS freed
            FROM warren.drop_order(q.id, q.max_priority, t.delayed > 0, t.ready + t.delayed) WITH ORDINALITY AS o (lane, position, size, rank)
            WINDOW in_turn AS (ORDER BY size > q.max_bytes DESC, rank)) counted
        WHERE warren.is_over(q, t.ready + t.delayed - n + 1, t.bytes - freed))
    ELSE greatest(t.ready + t.delayed - q.max_length, 0) END
    FROM warren.queues q, warren.totals(q.id) t WHERE q.id = of_queue
$$;

-- Drops up to "most" messages that a lower max_bytes could never hold, so that no other goes for their sake. Returns how many.
CREATE FUNCTION warren.drop_oversize(of_queue bigint, most integer) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    q     warren.queues := (SELECT queues FROM warren.queues WHERE id = of_queue);
    moves warren.move[];
BEGIN
    WITH from_ready AS (
        DELETE FROM warren.ready WHERE ctid = ANY (ARRAY(
            SELECT r.ctid FROM warren.lanes(of_queue, q.max_priority) l, LATERAL (
                SELECT ctid FROM warren.ready WHERE queue_id = of_queue AND lane = l.lane AND position >= l.floor AND (message).size > q.max_bytes
                ORDER BY position LIMIT most FOR UPDATE) r LIMIT most))
        RETURNING 'ready' AS origin, position, deliveries, message
    ), from_delayed AS (
        DELETE FROM warren.delayed WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM warren.delayed WHERE queue_id = of_queue AND (message).size > q.max_bytes
            ORDER BY position LIMIT most - (SELECT count(*) FROM from_ready) FOR UPDATE))
        RETURNING 'delayed', position, deliveries, message
    )
    SELECT array_agg(ROW(origin, of_queue, NULL, message, deliveries, NULL, NULL, 'maxlen')::warren.move ORDER BY position)
    INTO moves FROM (TABLE from_ready UNION ALL TABLE from_delayed) removed;
    PERFORM warren.place(moves);
    RETURN coalesce(cardinality(moves), 0);
END $$;

-- Drops up to "most" messages from a queue that is over a limit, and returns how many.
-- The caller holds the queue's lock, and knows that the queue is a drop-head one.
CREATE OR REPLACE FUNCTION warren.drop_head(of_queue bigint, most integer) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    q         warren.queues;
    t         record;
    lanes     integer[];
    positions bigint[];
    heads     tid[];
    are_ready boolean[];
    sizes     integer[];
    moves     warren.move[];
    dropped   integer := 0;
    wanted    integer;
BEGIN
    SELECT * INTO q FROM warren.queues WHERE id = of_queue;
    LOOP
        SELECT * INTO t FROM warren.totals(of_queue);
        EXIT WHEN dropped >= most OR NOT warren.is_over(q, t.ready + t.delayed, t.bytes);
        -- For bytes this is a guess from the mean size; the loop makes up for one that is too low.
        wanted := least(most - dropped, 1000, greatest(1, t.ready + t.delayed - q.max_length,
            (t.bytes - q.max_bytes)::numeric * (t.ready + t.delayed) / greatest(t.bytes, 1)));
        SELECT array_agg(o.lane), array_agg(o.position) INTO lanes, positions
        FROM warren.drop_order(of_queue, q.max_priority, t.delayed > 0, wanted) o;
        IF positions IS NULL THEN -- claims have taken them all
            RETURN dropped;
        END IF;
        SELECT array_agg(r.ctid ORDER BY k.n), array_agg(k.lane IS NOT NULL ORDER BY k.n), array_agg(r.size ORDER BY k.n)
        INTO heads, are_ready, sizes
        FROM unnest(lanes, positions) WITH ORDINALITY AS k (lane, position, n), LATERAL (
            SELECT * FROM (SELECT ctid, (message).size FROM warren.ready
                           WHERE queue_id = of_queue AND lane = k.lane AND position = k.position LIMIT 1 FOR UPDATE) locked
            UNION ALL
            SELECT * FROM (SELECT ctid, (message).size FROM warren.delayed
                           WHERE k.lane IS NULL AND queue_id = of_queue AND position = k.position LIMIT 1 FOR UPDATE) locked) r;
        -- Locking waited for any claim of those messages, which may have made room.
        SELECT * INTO t FROM warren.totals(of_queue);
        WITH victims AS (
            SELECT * FROM (
                SELECT *, sum(size) OVER (ORDER BY n) - size AS freed
                FROM unnest(heads, are_ready, sizes) WITH ORDINALITY AS h (head, is_ready, size, n)) counted
            WHERE warren.is_over(q, t.ready + t.delayed - n + 1, t.bytes - freed)
        ), from_ready AS (
            DELETE FROM warren.ready r USING victims v WHERE r.ctid = v.head AND v.is_ready RETURNING 'ready' AS origin, v.n, deliveries, message
        ), from_delayed AS (
            DELETE FROM warren.delayed d USING victims v WHERE d.ctid = v.head AND NOT v.is_ready RETURNING 'delayed', v.n, deliveries, message
        )
        SELECT array_agg(ROW(origin, of_queue, NULL, message, deliveries, NULL, NULL, 'maxlen')::warren.move ORDER BY n)
        INTO moves FROM (TABLE from_ready UNION ALL TABLE from_delayed) removed;
        PERFORM warren.place(moves);
        dropped := dropped + coalesce(cardinality(moves), 0);
    END LOOP;
    RETURN dropped;
END $$;

------------------------------------------------------------------------------------------------ Failures

-- The wait after a failed delivery where nothing states one, so that a message which always fails cannot starve its queue.
CREATE FUNCTION warren.default_backoff_ms(deliveries integer) RETURNS double precision
LANGUAGE sql IMMUTABLE RETURN CASE WHEN deliveries > 10 THEN least(1000 * 2 ^ least(deliveries - 11, 6), 60000) END;

-- Takes back leased messages, each for a cause:
--   requeue  rejected, to be tried again       refuse   rejected for good
--   release  never started, so not counted     park     rejected for good, but never discarded
--   lapse    its deadline has passed           abandon  its holder has gone
CREATE OR REPLACE FUNCTION warren.give_back(leases bytea[], causes text[], delays_ms bigint[], reasons text[], OUT lost bytea[], OUT wake bigint[])
LANGUAGE plpgsql AS $$
DECLARE
    moves warren.move[];
    taken bytea[];
BEGIN
    PERFORM warren.lock(3, ARRAY(SELECT warren.queue_of(lease) FROM unnest(leases) AS lease));
    PERFORM FROM warren.leased WHERE lease = ANY (leases) ORDER BY lease FOR UPDATE;
    WITH removed AS (
        DELETE FROM warren.leased l
        USING unnest(leases, causes, delays_ms, reasons) WITH ORDINALITY AS r (lease, cause, delay_ms, reason, n),
              LATERAL (SELECT ctid FROM warren.leased WHERE lease = r.lease LIMIT 1) held
        WHERE l.ctid = held.ctid AND (r.cause <> 'lapse' OR l.deadline <= now())
        RETURNING l.*, r.cause, r.delay_ms, r.reason, r.n,
            r.cause = 'lapse' AND coalesce((SELECT NOT auto_ack FROM warren.consumers WHERE id = l.holder_id), false) AS keeps_slot
    ), kept AS (
        INSERT INTO warren.lapsed SELECT lease, holder_id FROM removed WHERE keeps_slot
    )
    SELECT array_agg(r.lease), array_agg(ROW(
        'leased', r.queue_id, CASE WHEN NOT r.keeps_slot THEN r.holder_id END,
        CASE WHEN r.cause = 'park' AND q.parks THEN warren.died(warren.with_error(r.message, r.reason), q.name, 'rejected')
             WHEN r.cause IN ('requeue', 'refuse', 'park') THEN warren.with_error(r.message, r.reason)
             ELSE r.message END,
        r.deliveries - (r.cause = 'release')::integer, r.expires_at,
        now() + warren.ms(coalesce(r.delay_ms, CASE
            WHEN r.cause IN ('requeue', 'lapse') AND q.retry_backoff IS NOT NULL THEN warren.backoff_ms(q.retry_backoff, r.deliveries)
            WHEN r.cause <> 'release' AND NOT q.single_active_consumer THEN warren.default_backoff_ms(r.deliveries) END)),
        CASE WHEN r.cause = 'park' AND q.parks THEN 'park'
             WHEN r.cause IN ('refuse', 'park') THEN 'rejected'
             WHEN r.cause <> 'release' AND r.deliveries >= q.max_deliveries THEN 'delivery_limit' END
    )::warren.move ORDER BY r.n)
    INTO taken, moves
    FROM removed r LEFT JOIN LATERAL (
        SELECT name, retry_backoff, max_deliveries, single_active_consumer, dead_letter_exchange IS NULL AS parks
        FROM warren.queues WHERE id = r.queue_id LIMIT 1) q ON true;
    wake := warren.place(moves);
    IF coalesce(cardinality(taken), 0) < cardinality(leases) THEN
        lost := ARRAY(SELECT unnest(leases) EXCEPT SELECT unnest(taken));
        IF causes[1] <> 'lapse' THEN
            wake := wake || warren.free_slots(lost);
        END IF;
    END IF;
END $$;

------------------------------------------------------------------------------------------------ Dedup keys

-- A key lapses once its queues are gone. With no queue_ids it runs out its window, as its message may live on elsewhere.
-- Only a key from an Idempotency-Key header has the fingerprint of its payload.
ALTER TABLE warren.dedup_keys ADD queue_ids bigint[], ADD fingerprint bytea;

-- Queues that were given a dead-letter exchange after they took messages. Their keys outlive them too.
CREATE TABLE warren.dedup_holds (queue_id bigint PRIMARY KEY, expires_at timestamptz NOT NULL);

CREATE OR REPLACE FUNCTION warren.forget_dedup_keys(since timestamptz) RETURNS bigint[] LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM warren.dedup_keys WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM warren.dedup_keys WHERE expires_at BETWEEN since AND now() ORDER BY expires_at LIMIT 10000 FOR UPDATE SKIP LOCKED));
    DELETE FROM warren.dedup_holds WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM warren.dedup_holds WHERE expires_at <= now() LIMIT 10000 FOR UPDATE SKIP LOCKED));
    RETURN NULL;
END $$;

------------------------------------------------------------------------------------------------ Deleting

-- Deletes an auto-delete exchange that has lost its last binding, and then each that led only to it. Each deletion
-- fires this trigger again, so a flag keeps the work in one loop, and a long chain from using up the stack.
CREATE OR REPLACE FUNCTION warren.binding_changed() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    suspects text[];
    doomed   text[];
BEGIN
    INSERT INTO warren.routing_log (vhost_id, binding_id) VALUES (coalesce(NEW.vhost_id, OLD.vhost_id), coalesce(NEW.id, OLD.id));
    IF TG_OP <> 'DELETE' OR current_setting('warren.cascading', true) = 'on' THEN
        RETURN NULL;
    END IF;
    PERFORM set_config('warren.cascading', 'on', true);
    suspects := ARRAY[OLD.source];
    WHILE suspects <> '{}' LOOP
        doomed := ARRAY(
            SELECT e.name FROM unnest(suspects) AS suspect,
            LATERAL (SELECT name FROM warren.exchanges WHERE vhost_id = OLD.vhost_id AND name = suspect AND auto_delete LIMIT 1) e
            WHERE (SELECT true FROM warren.bindings WHERE source = e.name AND vhost_id = OLD.vhost_id LIMIT 1) IS NULL);
        EXIT WHEN doomed = '{}';
        suspects := ARRAY(SELECT DISTINCT source FROM warren.bindings WHERE destination = ANY (doomed) AND vhost_id = OLD.vhost_id AND to_exchange);
        DELETE FROM warren.exchanges WHERE vhost_id = OLD.vhost_id AND name = ANY (doomed);
    END LOOP;
    PERFORM set_config('warren.cascading', 'off', true);
    RETURN NULL;
END $$;

-- Deletes queues whose time has come, and returns those that went. One that fails to go holds up no other.
CREATE FUNCTION warren.remove_queues(ids bigint[]) RETURNS bigint[] LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM warren.queues WHERE id = ANY (ids);
    RETURN ids;
EXCEPTION
    WHEN lock_not_available OR transaction_rollback THEN
        RAISE; -- these pass, and the node tries again
    WHEN OTHERS THEN
        IF cardinality(ids) > 1 THEN
            RETURN ARRAY(SELECT unnest(warren.remove_queues(ARRAY[id])) FROM unnest(ids) AS id);
        END IF;
        RAISE WARNING 'Warren cannot remove the queue with the id %: %', ids[1], SQLERRM;
        UPDATE warren.queues SET
            expires_at = CASE WHEN expires_at <= now() THEN now() + interval '10 seconds' ELSE expires_at END,
            orphaned_until = CASE WHEN orphaned_until <= now() THEN now() + interval '10 seconds' ELSE orphaned_until END
        WHERE id = ids[1];
        RETURN '{}';
END $$;

-- Returns the epoch, which names this run of PostgreSQL. The first call of a run removes what is not durable.
CREATE OR REPLACE FUNCTION warren.epoch() RETURNS bigint LANGUAGE plpgsql SET jit = off AS $$
DECLARE
    current bigint := (SELECT epoch FROM warren.boot WHERE started_at = pg_postmaster_start_time());
    doomed  record;
BEGIN
    IF current IS NOT NULL THEN
        RETURN current;
    END IF;
    PERFORM warren.lock(6, '{0}');
    current := (SELECT epoch FROM warren.boot WHERE started_at = pg_postmaster_start_time());
    IF current IS NULL THEN
        PERFORM FROM warren.vhosts ORDER BY id FOR NO KEY UPDATE;
        PERFORM warren.remove_queues(ARRAY(SELECT id FROM warren.queues WHERE NOT durable));
        -- No session can start until this is done, so an exchange that fails to go is left where it is.
        FOR doomed IN SELECT vhost_id, name FROM warren.exchanges WHERE NOT durable LOOP
            BEGIN
                DELETE FROM warren.exchanges WHERE vhost_id = doomed.vhost_id AND name = doomed.name;
            EXCEPTION WHEN OTHERS THEN
                RAISE WARNING 'Warren cannot remove the non-durable exchange %: %', to_json(doomed.name), SQLERRM;
            END;
        END LOOP;
        -- Nobody could renew these while the database was away.
        UPDATE warren.channels SET expires_at = now() + warren.ms(timeout_ms) + interval '5 seconds';
        UPDATE warren.consumers SET expires_at = now() + interval '12 seconds';
        UPDATE warren.queues SET expires_at = now() + warren.ms(expires_ms) WHERE expires_ms IS NOT NULL;
        -- Nodes may remember ids that a crash or a failover has undone, and must not meet them again in another vhost.
        PERFORM setval('warren.subject_ids', last_value + 1000000) FROM warren.subject_ids;
        DELETE FROM warren.boot;
        INSERT INTO warren.boot VALUES (1 + random() * 1e15, pg_postmaster_start_time()) RETURNING epoch INTO current;
    END IF;
    RETURN current;
END $$;

-- When a delayed or parked message last became ready in a queue that expires. Its consumers get expires_ms from then.
ALTER TABLE warren.queues ADD refilled_at timestamptz;
CREATE INDEX ON warren.dead_letters (queue_id);

CREATE FUNCTION warren.note_refill(queue_ids bigint[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE warren.queues SET refilled_at = now() WHERE id = ANY (queue_ids) AND expires_ms IS NOT NULL;
END $$;

CREATE OR REPLACE FUNCTION warren.ready_delayed(since timestamptz) RETURNS bigint[] LANGUAGE plpgsql AS $$
DECLARE
    queue_ids bigint[];
    positions bigint[];
    moves     warren.move[];
BEGIN
    SELECT array_agg(queue_id), array_agg(position) INTO queue_ids, positions FROM (
        SELECT queue_id, position FROM warren.delayed WHERE due_at BETWEEN since AND now() ORDER BY due_at, position LIMIT 2000) due;
    PERFORM warren.lock(3, queue_ids);
    PERFORM warren.note_refill(queue_ids);
    WITH removed AS (
        DELETE FROM warren.delayed WHERE ctid = ANY (ARRAY(
            SELECT d.ctid FROM unnest(queue_ids, positions) AS k (queue_id, position), LATERAL (
                SELECT ctid FROM warren.delayed WHERE queue_id = k.queue_id AND position = k.position
                ORDER BY queue_id, position LIMIT 1 FOR UPDATE SKIP LOCKED) d))
        RETURNING *)
    SELECT array_agg(ROW('delayed', queue_id, NULL, message, deliveries, expires_at, NULL, NULL)::warren.move ORDER BY due_at, position)
    INTO moves FROM removed;
    RETURN warren.place(moves);
END $$;

-- Dead-letters what has expired in queues that are about to go or to lose their exchange. Returns those that may hold more.
CREATE FUNCTION warren.dead_letter_expired(ids bigint[]) RETURNS bigint[] LANGUAGE plpgsql AS $$
DECLARE
    most  CONSTANT integer := 2000;
    moves warren.move[];
BEGIN
    ids := ARRAY(SELECT id FROM warren.queues WHERE id = ANY (ids) AND dead_letter_exchange IS NOT NULL);
    WITH removed AS (
        DELETE FROM warren.ready WHERE ctid = ANY (ARRAY(
            SELECT r.ctid FROM warren.queues q, warren.lanes(q.id, q.max_priority) l, LATERAL (
                SELECT ctid FROM warren.ready WHERE queue_id = q.id AND lane = l.lane AND position >= l.floor AND (expires_at <= now()) IS TRUE
                ORDER BY position LIMIT most FOR UPDATE) r
            WHERE q.id = ANY (ids) LIMIT most))
        RETURNING *)
    SELECT array_agg(ROW('ready', queue_id, NULL, message, deliveries, NULL, NULL, 'expired')::warren.move ORDER BY expires_at, position)
    INTO moves FROM removed;
    PERFORM warren.place(moves);
    RETURN CASE WHEN cardinality(moves) = most THEN ids ELSE '{}' END;
END $$;

-- Of queues that have gone unused for expires_ms, returns those that must stay for their messages. They lose their
-- bindings, so that they cannot grow for ever.
CREATE FUNCTION warren.spare_queues(ids bigint[]) RETURNS bigint[] LANGUAGE plpgsql AS $$
DECLARE
    q      record;
    spared bigint[] := '{}';
BEGIN
    FOR q IN
        SELECT id, vhost_id, name, expires_at, CASE
                   WHEN t.delayed + t.dead > 0 THEN now() + warren.ms(greatest(expires_ms, 1000))
                   ELSE refilled_at + warren.ms(expires_ms) END AS needed_until,
               -- A dead letter that cannot be placed comes back, to be parked.
               (SELECT true FROM warren.dead_letters WHERE queue_id = id LIMIT 1) AS has_dead_letters
        FROM warren.queues, warren.totals(id) t WHERE id = ANY (ids) AND (orphaned_until <= now()) IS NOT TRUE
    LOOP
        CONTINUE WHEN (q.needed_until > now() OR q.has_dead_letters) IS NOT TRUE;
        spared := spared || q.id;
        UPDATE warren.queues SET expires_at = q.needed_until WHERE id = q.id AND q.needed_until > now();
        -- Dead letters are routed within moments, unless the bindings keep bringing more.
        IF q.needed_until > now() OR q.expires_at < now() - interval '5 seconds' THEN
            DELETE FROM warren.bindings WHERE destination = q.name AND vhost_id = q.vhost_id AND NOT to_exchange;
        END IF;
    END LOOP;
    RETURN spared;
END $$;

-- Deletes queues that have lost their owner or last consumer, or have gone unused for expires_ms.
CREATE OR REPLACE FUNCTION warren.remove_unused_queues(since timestamptz) RETURNS bigint[] LANGUAGE plpgsql AS $$
DECLARE
    ids     bigint[] := ARRAY(SELECT id FROM warren.queues WHERE orphaned_until BETWEEN since AND now() ORDER BY orphaned_until LIMIT 500)
                     || ARRAY(SELECT id FROM warren.queues WHERE expires_at BETWEEN since AND now() ORDER BY expires_at LIMIT 500);
    staying bigint[];
BEGIN
    IF ids = '{}' THEN
        RETURN NULL;
    END IF;
    PERFORM FROM warren.vhosts WHERE id = ANY (ARRAY(SELECT vhost_id FROM warren.queues WHERE id = ANY (ids))) ORDER BY id FOR NO KEY UPDATE;
    PERFORM warren.lock(3, ids); -- or a delayed message could arrive unseen
    PERFORM FROM warren.queues WHERE id = ANY (ids) ORDER BY id FOR UPDATE;
    UPDATE warren.queues q SET expires_at = (
        SELECT greatest(q.expires_at, warren.ms(q.expires_ms) + CASE
            WHEN t.leased > 0 OR EXISTS (SELECT FROM warren.consumers WHERE queue_id = q.id) THEN now() + interval '100 milliseconds'
            ELSE t.used_at END)
        FROM warren.totals(q.id) t)
    WHERE id = ANY (ids);
    ids := ARRAY(SELECT id FROM warren.queues WHERE id = ANY (ids) AND least(orphaned_until, expires_at) <= now());
    staying := warren.dead_letter_expired(ids);
    staying := staying || warren.spare_queues(ids);
    RETURN warren.remove_queues(ARRAY(SELECT unnest(ids) EXCEPT SELECT unnest(staying)));
END $$;

------------------------------------------------------------------------------------------------ Publishing from SQL

-- Whether valid JSON has arrays or objects nested deeper than "most". It works on the text, which jsonb might refuse.
CREATE FUNCTION warren.nests_deeper(document text, most integer) RETURNS boolean
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    brackets text;
BEGIN
    IF octet_length(document) - octet_length(replace(replace(document, '[', ''), '{', '')) <= most THEN
        RETURN false;
    END IF;
    -- With the escapes gone, every second piece between quotes is a string.
    SELECT string_agg(piece, '' ORDER BY n) INTO brackets
    FROM string_to_table(replace(replace(document, E'\\\\', ''), E'\\"', ''), '"') WITH ORDINALITY AS pieces (piece, n) WHERE n % 2 = 1;
    brackets := translate(brackets, E'[]{},: \t\r\n0123456789+-.Eaeflnrstu', '[][]');
    -- Each pass removes the innermost level.
    FOR level IN 1..most LOOP
        EXIT WHEN brackets = '';
        brackets := replace(brackets, '[]', '');
    END LOOP;
    RETURN brackets <> '';
END $$;

-- Whether a message to the default exchange is mandatory, and names no queue that exists. Nodes decide the same for HTTP.
CREATE FUNCTION warren.lacks_queue(vhost integer, routing_key text, options json) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    is_reply boolean := starts_with(routing_key, 'amq.gen-') OR starts_with(routing_key, 'amq.reply-')
        OR coalesce(options ->> 'correlation_id', '') <> '' AND coalesce(options ->> 'reply_to', '') = '';
BEGIN
    IF NOT coalesce((options ->> 'mandatory')::boolean, NOT is_reply)
        OR EXISTS (SELECT FROM warren.queues WHERE vhost_id = vhost AND name = routing_key)
    THEN
        RETURN false;
    END IF;
    RETURN NOT EXISTS (SELECT FROM warren.queues WHERE vhost_id = vhost AND name = ANY (ARRAY(
        SELECT key #>> '{}' FROM unnest(ARRAY['CC', 'BCC']) AS header,
        jsonb_path_query((options -> 'headers' -> header)::jsonb, 'strict $[*] ? (@.type() == "string")', silent => true) AS key)));
END $$;

-- Says what is wrong with one of a publish's options, or returns null. A node must be able to route whatever passes.
CREATE OR REPLACE FUNCTION warren.option_fault(name text, value json) RETURNS text
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    kind    text := json_typeof(value);
    lowest  bigint := (name = 'dedup_window_ms')::integer;
    highest bigint := CASE name WHEN 'priority' THEN 255 WHEN 'delay_ms' THEN 31536000000 ELSE 3153600000000 END;
BEGIN
    CASE
    WHEN name IN ('message_id', 'content_type', 'content_encoding', 'correlation_id', 'reply_to', 'type', 'app_id', 'dedup_key') THEN
        IF kind <> 'string' OR octet_length(value #>> '{}') > 255 OR (name = 'dedup_key' AND value::text = '""') THEN
            RETURN format('must be a string of %s to 255 bytes', (name = 'dedup_key')::integer);
        END IF;
    WHEN name IN ('priority', 'ttl_ms', 'delay_ms', 'dedup_window_ms') THEN
        IF (CASE WHEN value::text ~ '^[0-9]{1,15}$' THEN value::text::bigint NOT BETWEEN lowest AND highest ELSE true END) THEN
            RETURN format('must be an integer from %s to %s', lowest, highest);
        END IF;
    WHEN name IN ('persistent', 'mandatory') THEN
        IF kind <> 'boolean' THEN
            RETURN 'must be true or false';
        END IF;
    WHEN name = 'headers' THEN
        IF kind <> 'object' OR octet_length(value::text) > 65536 THEN
            RETURN 'must be a JSON object of at most 64 KiB';
        ELSIF jsonb_path_exists(value::jsonb, 'strict $.**{32} ? (@.type() == "object" || @.type() == "array")') THEN
            RETURN 'must be at most 32 levels deep';
        ELSIF EXISTS (SELECT FROM json_each(value) h WHERE h.key IN ('CC', 'BCC') AND json_typeof(h.value) NOT IN ('array', 'null')) THEN
            RETURN 'must have arrays of routing keys as CC and BCC';
        END IF;
    ELSE
        RETURN 'is unknown';
    END CASE;
    RETURN NULL;
END $$;

CREATE OR REPLACE FUNCTION warren.post(exchange text, routing_key text, body bytea, is_json boolean, vhost text, options json) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- current_user is the schema's owner here.
    caller     text := coalesce(nullif(current_setting('role'), 'none'), session_user);
    own_vhost  integer := (SELECT v.id FROM warren.vhosts v WHERE v.name = vhost);
    option     record;
    fault      text;
    is_internal boolean;
    given_id   text;
BEGIN
    IF NOT pg_has_role(caller, current_user, 'USAGE') AND NOT EXISTS (
        SELECT FROM warren.publish_grants g JOIN pg_roles r ON r.rolname = g.role_name
        WHERE g.vhost_id = own_vhost AND pg_has_role(caller, r.oid, 'USAGE'))
    THEN
        RAISE insufficient_privilege USING MESSAGE = format('role %I may not publish to vhost %L', caller, vhost),
            HINT = format('As the owner of the schema, run SELECT warren.grant_publish(%L, %L).', caller, vhost);
    END IF;
    IF own_vhost IS NULL THEN
        RAISE undefined_object USING MESSAGE = format('there is no vhost %L', vhost);
    END IF;
    exchange := coalesce(nullif(exchange, ''), CASE WHEN exchange = '' THEN 'amq.default' END);
    SELECT e.internal INTO is_internal FROM warren.exchanges e WHERE e.vhost_id = own_vhost AND e.name = exchange;
    IF NOT FOUND THEN
        RAISE undefined_object USING MESSAGE = format('there is no exchange %L in vhost %L', exchange, vhost);
    ELSIF is_internal THEN
        RAISE insufficient_privilege USING MESSAGE = format('exchange %L is internal, so only other exchanges may send to it', exchange);
    END IF;

    routing_key := coalesce(routing_key, '');
    options := coalesce(options, '{}');
    fault := CASE
        WHEN octet_length(routing_key) > 255 THEN 'routing_key may be at most 255 bytes long'
        WHEN body IS NULL THEN 'payload is NULL; to send JSON''s null, pass ''null'''
        WHEN octet_length(body) > 16777216 THEN 'payload may be at most 16 MiB'
        WHEN is_json AND warren.nests_deeper(convert_from(body, 'UTF8'), 100) THEN 'payload may be nested at most 100 levels deep'
        WHEN json_typeof(options) <> 'object' THEN 'options must be a JSON object'
        WHEN octet_length(options::text) > 131072 THEN 'options may be at most 128 KiB' END;
    IF fault IS NOT NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = fault;
    END IF;
    FOR option IN SELECT key, value, count(*) OVER (PARTITION BY key) AS times FROM json_each(options) LOOP
        CONTINUE WHEN option.times = 1 AND json_typeof(option.value) = 'null';
        fault := CASE WHEN option.times > 1 THEN 'is given twice' ELSE warren.option_fault(option.key, option.value) END;
        IF fault IS NOT NULL THEN
            RAISE invalid_parameter_value USING MESSAGE = format('option %s %s', to_json(option.key), fault);
        END IF;
    END LOOP;
    IF exchange = 'amq.default' AND warren.lacks_queue(own_vhost, routing_key, options) THEN
        RAISE undefined_object USING MESSAGE = format('there is no queue %L in vhost %L', routing_key, vhost),
            HINT = 'Declare it first, or pass the option "mandatory": false to discard the message.';
    END IF;

    -- The transaction gets its id before the row does. Nodes rely on that to know when no lower row can still appear.
    PERFORM pg_current_xact_id();
    given_id := coalesce(nullif(options ->> 'message_id', ''), gen_random_uuid()::text);
    INSERT INTO warren.outbox VALUES (
        nextval('warren.outbox_ids'), clock_timestamp(), NULL, own_vhost, is_json, caller, exchange, routing_key, given_id, options::text, body);
    RETURN given_id;
END $$;

-- Only warren.grant_publish gives anyone else the use of a function.
REVOKE EXECUTE ON ALL FUNCTIONS IN SCHEMA warren FROM PUBLIC;
