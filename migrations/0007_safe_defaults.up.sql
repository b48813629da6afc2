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

-- The condition keeps every other statement on the primary key. Priorities from 32 up are always a queue's highest.
CREATE INDEX ON warren.delayed (queue_id, coalesce((message).priority, 0), position) WHERE coalesce((message).priority, 0) < 32;

------------------------------------------------------------------------------------------------ Dedup keys

-- A key lapses once its queues are gone. With no queue_ids it runs out its window, as its message may live on elsewhere.
-- Only a key from an Idempotency-Key header has the fingerprint of its payload.
ALTER TABLE warren.dedup_keys ADD queue_ids bigint[], ADD fingerprint bytea;

-- Queues that were given a dead-letter exchange after they took messages. Their keys outlive them too.
CREATE TABLE warren.dedup_holds (queue_id bigint PRIMARY KEY, expires_at timestamptz NOT NULL);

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

-- For finding the dead letters that keep a queue from going.
CREATE INDEX ON warren.dead_letters (queue_id);

------------------------------------------------------------------------------------------------ Publishing from SQL

-- A publish from SQL must be refused in its caller's transaction, where no node takes part. So these functions repeat
-- the checks that a node makes for HTTP.

-- The limits on sizes, which each node writes as it starts.
CREATE TABLE warren.limits (
    only_row      boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    payload_bytes bigint NOT NULL DEFAULT 16777216,
    headers_bytes bigint NOT NULL DEFAULT 65536
);
INSERT INTO warren.limits DEFAULT VALUES;

-- A publish that is kept holds back later ones with its ordering key.
ALTER TABLE warren.outbox ADD ordering_key text COLLATE "C";

-- The moment that an RFC 3339 time with an offset names, or NULL for any other text. A cast would take "tomorrow", but not every offset.
CREATE FUNCTION warren.moment(rfc3339 text) RETURNS timestamptz LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    parts text[] := regexp_match(rfc3339,
        '^([0-9]{4}-[0-9]{2}-[0-9]{2}T(?:[01][0-9]|2[0-3])(?::[0-5][0-9]){2})(?:[.][0-9]+)?(?:Z|([+-](?:[01][0-9]|2[0-3]):[0-5][0-9]))$');
BEGIN
    RETURN (parts[1]::timestamp - coalesce(parts[2], '0')::interval) AT TIME ZONE 'UTC';
EXCEPTION WHEN datetime_field_overflow THEN
    RETURN NULL;
END $$;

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

-- Whether a message to the default exchange is mandatory, and names no queue that exists.
CREATE FUNCTION warren.lacks_queue(vhost integer, routing_key text, options json) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    is_reply boolean := starts_with(routing_key, 'amq.gen-') OR starts_with(routing_key, 'amq.reply-')
        OR starts_with(routing_key, 'amq.rabbitmq.reply-to.')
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

CREATE FUNCTION warren.size_in_words(bytes bigint) RETURNS text LANGUAGE sql IMMUTABLE RETURN CASE
    WHEN bytes % 1048576 = 0 THEN bytes / 1048576 || ' MiB' WHEN bytes % 1024 = 0 THEN bytes / 1024 || ' KiB' ELSE bytes || ' bytes' END;

-- Says what is wrong with one of a publish's options, or returns null. A node must be able to route whatever passes.
CREATE OR REPLACE FUNCTION warren.option_fault(name text, value json) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    kind    text := json_typeof(value);
    lowest  bigint := (name = 'dedup_window_ms')::integer;
    highest bigint := CASE name WHEN 'priority' THEN 255 WHEN 'delay_ms' THEN 31536000000 ELSE 3153600000000 END;
BEGIN
    CASE
    WHEN name IN ('message_id', 'content_type', 'content_encoding', 'correlation_id', 'reply_to', 'type', 'app_id', 'dedup_key', 'ordering_key') THEN
        IF kind <> 'string' OR octet_length(value #>> '{}') > 255 OR (name = 'dedup_key' AND value::text = '""') THEN
            RETURN format('must be a string of %s to 255 bytes', (name = 'dedup_key')::integer);
        END IF;
    WHEN name IN ('priority', 'ttl_ms', 'delay_ms', 'dedup_window_ms') THEN
        IF (CASE WHEN value::text ~ '^[0-9]{1,15}$' THEN value::text::bigint NOT BETWEEN lowest AND highest ELSE true END) THEN
            RETURN format('must be an integer from %s to %s', lowest, highest);
        END IF;
    WHEN name = 'deliver_at' THEN
        IF kind <> 'string' OR warren.moment(value #>> '{}') IS NULL THEN
            RETURN 'must be an RFC 3339 time with an offset, such as "2027-01-31T12:00:00Z"';
        ELSIF warren.moment(value #>> '{}') > clock_timestamp() + warren.ms(31536000000) THEN
            RETURN 'must be at most 365 days from now';
        END IF;
    WHEN name IN ('persistent', 'mandatory') THEN
        IF kind <> 'boolean' THEN
            RETURN 'must be true or false';
        END IF;
    WHEN name = 'headers' THEN
        highest := (SELECT headers_bytes FROM warren.limits);
        IF kind <> 'object' OR octet_length(value::text) > highest THEN
            RETURN format('must be a JSON object of at most %s', warren.size_in_words(highest));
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
    most       warren.limits := (SELECT l FROM warren.limits l);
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
        WHEN octet_length(body) > most.payload_bytes THEN 'payload may be at most ' || warren.size_in_words(most.payload_bytes)
        WHEN is_json AND warren.nests_deeper(convert_from(body, 'UTF8'), 100) THEN 'payload may be nested at most 100 levels deep'
        WHEN json_typeof(options) <> 'object' THEN 'options must be a JSON object'
        WHEN octet_length(options::text) > most.headers_bytes + 65536
            THEN 'options may be at most ' || warren.size_in_words(most.headers_bytes + 65536) END;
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
    IF options ->> 'deliver_at' IS NOT NULL AND options ->> 'delay_ms' IS NOT NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = 'options may have "deliver_at" or "delay_ms", not both';
    END IF;
    IF exchange = 'amq.default' AND warren.lacks_queue(own_vhost, routing_key, options) THEN
        RAISE undefined_object USING MESSAGE = format('there is no queue %L in vhost %L', routing_key, vhost),
            HINT = 'Declare it first, or pass the option "mandatory": false to discard the message.';
    END IF;

    IF NOT EXISTS (SELECT FROM warren.boot) THEN -- the schema may have been moved, and no node has been here since
        PERFORM warren.catch_up_ids();
    END IF;
    given_id := coalesce(nullif(options ->> 'message_id', ''), gen_random_uuid()::text);
    INSERT INTO warren.outbox VALUES (
        nextval('warren.outbox_ids'), clock_timestamp(), NULL, own_vhost, is_json, caller, exchange, routing_key, given_id, options::text, body,
        nullif(options ->> 'ordering_key', ''));
    RETURN given_id;
END $$;

-- Overloads for jsonb. A plain literal or an untyped parameter fits them all, and PostgreSQL prefers the one whose types match best.
-- A domain never does, so such a call goes to the function for json, which keeps the payload as it is written.
CREATE DOMAIN warren.second_choice_text AS text;
CREATE DOMAIN warren.second_choice_jsonb AS jsonb;

CREATE FUNCTION warren.publish(
    exchange warren.second_choice_text, routing_key text DEFAULT '', payload jsonb DEFAULT NULL, vhost text DEFAULT 'default',
    options jsonb DEFAULT NULL)
RETURNS text LANGUAGE sql RETURN warren.publish(exchange::text, routing_key, payload::json, vhost, options::json);

CREATE FUNCTION warren.publish(
    exchange warren.second_choice_text, routing_key text DEFAULT '', payload warren.second_choice_jsonb DEFAULT NULL, vhost text DEFAULT 'default',
    options json DEFAULT NULL)
RETURNS text LANGUAGE sql RETURN warren.publish(exchange::text, routing_key, payload::jsonb::json, vhost, options);

-- The functions that a publisher may call, as a GRANT lists them.
CREATE FUNCTION warren.publish_functions() RETURNS text LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT string_agg(oid::regprocedure::text, ', ') FROM pg_proc WHERE pronamespace = 'warren'::regnamespace AND proname IN ('publish', 'publish_bytes')
$$;

CREATE OR REPLACE FUNCTION warren.grant_publish(role text, vhost text DEFAULT 'default') RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    own_vhost integer := (SELECT v.id FROM warren.vhosts v WHERE v.name = vhost);
BEGIN
    IF own_vhost IS NULL THEN
        RAISE undefined_object USING MESSAGE = format('there is no vhost %L', vhost);
    ELSIF NOT EXISTS (SELECT FROM pg_roles WHERE rolname = role) THEN
        RAISE undefined_object USING MESSAGE = format('there is no role %L', role);
    END IF;
    EXECUTE format('GRANT USAGE ON SCHEMA warren TO %I', role);
    EXECUTE format('GRANT EXECUTE ON FUNCTION %s TO %I', warren.publish_functions(), role);
    INSERT INTO warren.publish_grants VALUES (own_vhost, role) ON CONFLICT DO NOTHING;
END $$;

CREATE OR REPLACE FUNCTION warren.revoke_publish(role text, vhost text DEFAULT 'default') RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    DELETE FROM warren.publish_grants g USING warren.vhosts v WHERE g.vhost_id = v.id AND v.name = vhost AND g.role_name = role;
    -- With its last grant the role loses its privileges too, so that it can be dropped.
    IF role <> current_user AND EXISTS (SELECT FROM pg_roles WHERE rolname = role)
        AND NOT EXISTS (SELECT FROM warren.publish_grants WHERE role_name = role)
    THEN
        EXECUTE format('REVOKE EXECUTE ON FUNCTION %s FROM %I', warren.publish_functions(), role);
        EXECUTE format('REVOKE USAGE ON SCHEMA warren FROM %I', role);
    END IF;
END $$;

-- Only warren.grant_publish gives anyone else the use of a function.
REVOKE EXECUTE ON ALL FUNCTIONS IN SCHEMA warren FROM PUBLIC;

-- Whoever could publish may use the overloads too.
DO $$
DECLARE
    publisher regrole;
BEGIN
    FOR publisher IN
        SELECT grantee FROM pg_proc, aclexplode(proacl) WHERE oid = 'warren.publish(text, text, json, text, json)'::regprocedure AND grantee <> 0
    LOOP
        EXECUTE format('GRANT EXECUTE ON FUNCTION %s TO %s', warren.publish_functions(), publisher);
    END LOOP;
END $$;
