openapi: 3.1.0
info:
  title: Warren
  version: 1.0.0
  summary: RabbitMQ's messaging model over HTTP and JSON, stored in PostgreSQL.
  description: |
    Publish messages to exchanges, which route them to queues. Get them from a queue under a lease, and ack
    them when the work is done. Any request may go to any node.

    To try it, run the examples of *Declare a queue*, *Publish a message* and *Get messages*. Then paste the
    `delivery_tag` into *Ack deliveries*.

    ## Conventions

    - Durations are whole milliseconds. Times are RFC 3339, in UTC, from the database's clock.
    - A JSON body is read whatever its `Content-Type`. No body means `{}`. An unknown field is a 400 that names it.
    - In a request, `null` means absent, except in `PATCH` and as a lone `payload`.
    - Percent-encode a name in a path. Each segment is decoded exactly once.
    - `PUT` declares: 201 when new, 200 when it exists. `GET` is the passive declare and changes nothing.
      `DELETE` answers 204, also for what is missing from a vhost that exists.
    - Lists answer `items`, with `next_cursor` unless it is the last page.
    - Every response has an `X-Request-Id`, which an error repeats as `request_id`. A request may bring its own.
    - Responses may gain fields, and their enumerations may gain values. Ignore what you do not know.

    ## Errors

    Every error is `application/problem+json` (RFC 9457), with a stable `code` and a `detail` that says what to do.
    An operation lists the errors that are its own; these can come from any:

    | Status | `code` | Meaning |
    |---|---|---|
    | 400 | `invalid_request` | Malformed or out of range; `field` points at it |
    | 401 | `unauthenticated` | Missing or wrong credentials |
    | 403 | `access_refused` | A right is lacking; comes before 404 |
    | 405 | `method_not_allowed` | The path takes other methods |
    | 408 | `request_timeout` | The body arrived too slowly |
    | 410 | `channel_closed` | `Warren-Channel` names a channel that is closed, timed out or unknown |
    | 413 | `too_large` | Past a size limit |
    | 429 | `too_many_requests` | The node is busy; retry after `Retry-After` |
    | 500 | `internal` | A fault in Warren; the log has it under `request_id` |
    | 503 | `unavailable` | Certainly not applied; retry after `Retry-After` |
    | 504 | `outcome_unknown` | The database went away during the commit, or gave up waiting for its standby |

    After a 504, a proxy's 5xx or no answer, repeat the request. A publish is not doubled if it had a
    `dedup_key` from the first try, and `lease_lost` may then mean that the first try worked.

    ## Limits

    | What | Limit |
    |---|---|
    | Payload | 16 MiB, unless the server is configured otherwise |
    | Request | 32 MiB, unless the server is configured otherwise |
    | A JSON payload | 100 levels deep |
    | A message's `headers` | 64 KiB and 32 levels deep |
    | Messages or tags in a request | 1,000 |
    | Names, routing keys and ordering keys | 255 bytes of UTF-8 |
servers:
  - url: /
    description: The node that served this document. A local one listens on http://127.0.0.1:8672.
security:
  - basicAuth: []
  - bearerAuth: []
tags:
  - name: Publishing
    description: Send messages to an exchange. The 200 is the publisher confirm.
  - name: Receiving
    description: Take messages from a queue under a lease, then settle them.
  - name: Consumers
    description: Subscribe to a queue as a stream of server-sent events.
  - name: Transactions
    description: Publish, ack and reject together, all or nothing.
  - name: Queues
    description: Queues hold messages until they are acked.
  - name: Messages
    description: |-
      Find the messages of a queue, and delete, move, reschedule, replay or redrive them.

      An action covers the messages that were in the queue when it began, each once, oldest first. It never touches an
      unacked message. After 20 seconds it answers with its counts so far and a `next_cursor`. To go on, send the same
      request with that as its `cursor`, and add up the counts.
  - name: Schedules
    description: A schedule publishes a message by a timetable, exactly once for each tick.
  - name: Exchanges
    description: Exchanges route messages to queues and to other exchanges.
  - name: Bindings
    description: Bindings tell an exchange where to route. Every publish after the answer obeys them, on any node.
  - name: Channels
    description: A channel gives separate requests the shared state of an AMQP channel. A simple worker needs none.
  - name: Connections
    description: The connections of AMQP clients, on every node.
  - name: Vhosts
    description: Each virtual host is a broker of its own. The first is named `default`.
  - name: Users
    description: Users and their tokens.
  - name: Permissions
    description: What a user may configure, write and read in a vhost.
  - name: Definitions
    description: Topology, users and permissions in RabbitMQ's definitions format.
  - name: Node
    description: Health, metrics and this document.

paths:
  /v1/vhosts:
    get:
      operationId: listVhosts
      tags: [Vhosts]
      summary: List vhosts
      description: Lists the vhosts that the user has access to, by name.
      parameters:
        - $ref: '#/components/parameters/LimitQuery'
        - $ref: '#/components/parameters/CursorQuery'
        - $ref: '#/components/parameters/PrefixQuery'
      responses:
        '200':
          description: One page of vhosts.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/VhostList'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/vhosts/{vhost}:
    parameters:
      - $ref: '#/components/parameters/VhostPath'
    put:
      operationId: declareVhost
      tags: [Vhosts]
      summary: Declare a vhost
      description: Creates the vhost with its `amq.*` exchanges, unless it exists. For administrators.
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/DeclareVhostRequest'}
      responses:
        '200':
          description: It already exists.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Vhost'}
        '201':
          description: It was created.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Vhost'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        default: {$ref: '#/components/responses/OtherProblem'}
    get:
      operationId: getVhost
      tags: [Vhosts]
      summary: Get a vhost
      description: Shows a vhost that the user has access to.
      responses:
        '200':
          description: The vhost.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Vhost'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        default: {$ref: '#/components/responses/OtherProblem'}
    delete:
      operationId: deleteVhost
      tags: [Vhosts]
      summary: Delete a vhost
      description: Deletes the vhost and everything in it, messages included. For administrators.
      responses:
        '204':
          description: It is gone, or never existed.
        '403': {$ref: '#/components/responses/AccessRefused'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/vhosts/{vhost}/overview:
    parameters:
      - $ref: '#/components/parameters/VhostPath'
    get:
      operationId: getOverview
      tags: [Vhosts]
      summary: Summarize a vhost
      description: Sums what the user may see in the vhost. Take two readings to get a rate.
      responses:
        '200':
          description: The totals.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Overview'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/vhosts/{vhost}/exchanges:
    parameters:
      - $ref: '#/components/parameters/VhostPath'
      - $ref: '#/components/parameters/ChannelHeader'
    get:
      operationId: listExchanges
      tags: [Exchanges]
      summary: List exchanges
      description: Lists the exchanges that the user has some right to, by name.
      parameters:
        - $ref: '#/components/parameters/LimitQuery'
        - $ref: '#/components/parameters/CursorQuery'
        - $ref: '#/components/parameters/PrefixQuery'
      responses:
        '200':
          description: One page of exchanges.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ExchangeList'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '404': {$ref: '#/components/responses/NotFound'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/vhosts/{vhost}/exchanges/{name}:
    parameters:
      - $ref: '#/components/parameters/VhostPath'
      - $ref: '#/components/parameters/ExchangePath'
      - $ref: '#/components/parameters/ChannelHeader'
    put:
      operationId: declareExchange
      tags: [Exchanges]
      summary: Declare an exchange
      description: >-
        Creates the exchange unless it exists. A stated setting that differs from the existing one is a 409. A new
        name cannot begin with `amq.`. Needs configure.
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/DeclareExchangeRequest'}
      responses:
        '200':
          description: It already exists, and is unchanged.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Exchange'}
        '201':
          description: It was created.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Exchange'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        default: {$ref: '#/components/responses/OtherProblem'}
    get:
      operationId: getExchange
      tags: [Exchanges]
      summary: Get an exchange
      description: Shows the exchange. This is the passive declare.
      responses:
        '200':
          description: The exchange.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Exchange'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        default: {$ref: '#/components/responses/OtherProblem'}
    patch:
      operationId: updateExchange
      tags: [Exchanges]
      summary: Change an exchange's alternate exchange
      description: |-
        Applies a JSON merge patch (RFC 7396) to a live exchange. Once it has answered, every node routes by it. The
        `amq.*` exchanges cannot be changed.

        Needs what a first declare would. If the new alternate leads to a queue that is both limited and
        `reject-publish`, it also needs write on this exchange and on each that leads to it.
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/UpdateExchangeRequest'}
          application/merge-patch+json:
            schema: {$ref: '#/components/schemas/UpdateExchangeRequest'}
      responses:
        '200':
          description: The exchange as it now is.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Exchange'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        default: {$ref: '#/components/responses/OtherProblem'}
    delete:
      operationId: deleteExchange
      tags: [Exchanges]
      summary: Delete an exchange
      description: Deletes the exchange and its bindings. The `amq.*` exchanges cannot be deleted. Needs configure.
      parameters:
        - name: if_unused
          in: query
          description: Refuse with a 409 if the exchange is the source of a binding.
          schema: {type: boolean}
      responses:
        '204':
          description: It is gone, or never existed.
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/vhosts/{vhost}/exchanges/{name}/route:
    parameters:
      - $ref: '#/components/parameters/VhostPath'
      - $ref: '#/components/parameters/ExchangePath'
      - $ref: '#/components/parameters/ChannelHeader'
    post:
      operationId: route
      tags: [Exchanges]
      summary: Try a route
      description: >-
        Tells which queues a message would reach, and publishes nothing. A queue that the user has no right to is
        counted, but not named. Needs write.
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/RouteRequest'}
      responses:
        '200':
          description: The queues it would reach.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/RouteAnswer'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/vhosts/{vhost}/exchanges/{name}/publish:
    parameters:
      - $ref: '#/components/parameters/VhostPath'
      - $ref: '#/components/parameters/PublishExchangePath'
      - $ref: '#/components/parameters/ChannelHeader'
    post:
      operationId: publish
      tags: [Publishing]
      summary: Publish a message
      description: |-
        Routes one message and stores it in every queue it reaches, or in none if one refuses. A queue gets one copy
        however many bindings match. The exchange `amq.default` routes to the queue that the routing key names. Needs
        write.

        A message that reaches no queue is refused if it is `mandatory`, which is the default on `amq.default`.
        Otherwise it is discarded, with `queue_count` 0. Messages confirmed one after another are first delivered in
        that order, within a priority.
      parameters:
        - $ref: '#/components/parameters/IdempotencyKeyHeader'
        - $ref: '#/components/parameters/TraceparentHeader'
        - $ref: '#/components/parameters/TracestateHeader'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/PublishRequest'}
      responses:
        '200':
          description: The message is committed.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/PublishAnswer'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '422': {$ref: '#/components/responses/Unroutable'}
        '429': {$ref: '#/components/responses/QueueFull'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/vhosts/{vhost}/exchanges/{name}/publish-batch:
    parameters:
      - $ref: '#/components/parameters/VhostPath'
      - $ref: '#/components/parameters/PublishExchangePath'
      - $ref: '#/components/parameters/ChannelHeader'
    post:
      operationId: publishBatch
      tags: [Publishing]
      summary: Publish many messages
      description: >-
        Publishes all the messages, in order, or none of them. A batch that would make more than 100,000 copies gets a
        413, and must be split. Needs write.
      parameters:
        - $ref: '#/components/parameters/RequestKeyHeader'
        - $ref: '#/components/parameters/TraceparentHeader'
        - $ref: '#/components/parameters/TracestateHeader'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/PublishBatchRequest'}
      responses:
        '200':
          description: Every message is committed.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/PublishBatchAnswer'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '422': {$ref: '#/components/responses/Unroutable'}
        '429': {$ref: '#/components/responses/QueueFull'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/vhosts/{vhost}/exchanges/{name}/publish-raw:
    parameters:
      - $ref: '#/components/parameters/VhostPath'
      - $ref: '#/components/parameters/PublishExchangePath'
      - $ref: '#/components/parameters/ChannelHeader'
    post:
      operationId: publishRaw
      tags: [Publishing]
      summary: Publish bytes
      description: >-
        Publishes the request body as the payload, with `Content-Type` as its `content_type`. It is delivered as
        `payload` if that type is JSON or `text/*` and the bytes are valid as such, and otherwise as `payload_base64`.
        Needs write.
      parameters:
        - $ref: '#/components/parameters/IdempotencyKeyHeader'
        - $ref: '#/components/parameters/TraceparentHeader'
        - $ref: '#/components/parameters/TracestateHeader'
        - name: routing_key
          in: query
          description: What exchanges route by. Empty by default.
          schema: {$ref: '#/components/schemas/RoutingKey'}
          example: jobs
        - name: headers
          in: query
          description: The message's headers, as the text of a JSON object.
          schema: {type: string}
        - name: message_id
          in: query
          description: Generated if absent.
          schema: {$ref: '#/components/schemas/MessageID'}
        - name: content_encoding
          in: query
          description: How the payload is encoded, such as `gzip`.
          schema: {$ref: '#/components/schemas/ContentEncoding'}
        - name: correlation_id
          in: query
          description: Ties a reply to its request.
          schema: {$ref: '#/components/schemas/CorrelationID'}
        - name: reply_to
          in: query
          description: The queue that a reply should go to.
          schema: {$ref: '#/components/schemas/ReplyTo'}
        - name: type
          in: query
          description: The application's name for this kind of message.
          schema: {$ref: '#/components/schemas/MessageType'}
        - name: app_id
          in: query
          description: The publishing application.
          schema: {$ref: '#/components/schemas/AppID'}
        - name: priority
          in: query
          description: Higher goes first. 0 by default.
          schema: {$ref: '#/components/schemas/Priority'}
        - name: persistent
          in: query
          description: Wait for the disk before answering. True by default.
          schema: {$ref: '#/components/schemas/Persistent'}
        - name: mandatory
          in: query
          description: Answer 422 if no queue matches. The default depends on the exchange.
          schema: {$ref: '#/components/schemas/Mandatory'}
        - name: ttl_ms
          in: query
          description: How long the message may wait once it is ready.
          schema: {$ref: '#/components/schemas/TTLMs'}
        - name: delay_ms
          in: query
          description: How long until the message is ready.
          schema: {$ref: '#/components/schemas/DelayMs'}
        - name: deliver_at
          in: query
          description: >-
            When the message is ready, in place of `delay_ms`: an RFC 3339 time with an offset. Write a plus sign as `%2B`.
          schema: {type: string, format: date-time, x-go-type: string}
        - name: ordering_key
          in: query
          description: Messages with the same key are delivered one at a time, in order.
          schema: {$ref: '#/components/schemas/OrderingKey'}
        - name: dedup_key
          in: query
          description: Makes the publish safe to repeat.
          schema: {$ref: '#/components/schemas/DedupKey'}
        - name: dedup_window_ms
          in: query
          description: How long `dedup_key` is remembered. A day by default.
          schema: {$ref: '#/components/schemas/DedupWindowMs'}
      requestBody:
        description: The payload, of any type.
        content:
          application/octet-stream:
            schema: {type: string, format: binary}
          '*/*': {}
      responses:
        '200':
          description: The message is committed.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/PublishAnswer'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '422': {$ref: '#/components/responses/Unroutable'}
        '429': {$ref: '#/components/responses/QueueFull'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/vhosts/{vhost}/exchanges/{name}/call:
    parameters:
      - $ref: '#/components/parameters/VhostPath'
      - $ref: '#/components/parameters/PublishExchangePath'
      - $ref: '#/components/parameters/ChannelHeader'
    post:
      operationId: call
      tags: [Publishing]
      summary: Publish a request and wait for its reply
      description: |-
        Makes a temporary reply queue, publishes the message as mandatory with `reply_to` and `correlation_id` set,
        and waits. A worker replies by publishing to `amq.default` with `reply_to` as the routing key. Needs write on
        the exchange.

        The reply queue is unguessable and unlisted. Any user of the vhost may publish to it, and only the caller may
        read it.
      parameters:
        - $ref: '#/components/parameters/IdempotencyKeyHeader'
        - $ref: '#/components/parameters/TraceparentHeader'
        - $ref: '#/components/parameters/TracestateHeader'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/CallRequest'}
      responses:
        '200':
          description: The reply, already acked.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/CallAnswer'}
        '202':
          description: No reply came in time. Get it from `reply_queue` within five minutes.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/CallPending'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '422': {$ref: '#/components/responses/Unroutable'}
        '429': {$ref: '#/components/responses/QueueFull'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/vhosts/{vhost}/queues:
    parameters:
      - $ref: '#/components/parameters/VhostPath'
      - $ref: '#/components/parameters/ChannelHeader'
    get:
      operationId: listQueues
      tags: [Queues]
      summary: List queues
      description: Lists the queues that the user has some right to, by name.
      parameters:
        - name: channel
          in: query
          description: Only the exclusive queues of the channel or connection with this `id`.
          schema: {type: string}
        - $ref: '#/components/parameters/LimitQuery'
        - $ref: '#/components/parameters/CursorQuery'
        - $ref: '#/components/parameters/PrefixQuery'
      responses:
        '200':
          description: One page of queues.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/QueueList'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '404': {$ref: '#/components/responses/NotFound'}
        default: {$ref: '#/components/responses/OtherProblem'}
    post:
      operationId: createQueue
      tags: [Queues]
      summary: Create a server-named queue
      description: Creates a queue with a new name that begins with `amq.gen-`. Needs configure.
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/DeclareQueueRequest'}
      responses:
        '201':
          description: It was created.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Queue'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/vhosts/{vhost}/queues/{name}:
    parameters:
      - $ref: '#/components/parameters/VhostPath'
      - $ref: '#/components/parameters/QueuePath'
      - $ref: '#/components/parameters/ChannelHeader'
    put:
      operationId: declareQueue
      tags: [Queues]
      summary: Declare a queue
      description: |-
        Creates the queue unless it exists. A new name cannot begin with `amq.`. Needs configure.

        If it exists, a stated setting that differs is a 409, unless `PATCH` can change that setting. Then it is only
        listed in `ignored`, so that workers still start after an operator has edited the queue.
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/DeclareQueueRequest'}
      responses:
        '200':
          description: It already exists, and is unchanged.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Queue'}
        '201':
          description: It was created.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Queue'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        '423': {$ref: '#/components/responses/ResourceLocked'}
        default: {$ref: '#/components/responses/OtherProblem'}
    get:
      operationId: getQueue
      tags: [Queues]
      summary: Get a queue
      description: Shows the queue's settings and counts. This is the passive declare.
      responses:
        '200':
          description: The queue.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Queue'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        '423': {$ref: '#/components/responses/ResourceLocked'}
        default: {$ref: '#/components/responses/OtherProblem'}
    patch:
      operationId: updateQueue
      tags: [Queues]
      summary: Change a queue's settings
      description: |-
        Applies a JSON merge patch (RFC 7396) to a live queue. Needs what a first declare would. A patch that leaves
        the queue both limited and `reject-publish`, where it was not, also needs write on each exchange that leads to it.

        A `reject-publish` queue keeps all of its messages under a lower limit. A `drop-head` queue drops those that
        no longer fit. If it has no dead-letter exchange to take them, the patch is refused with a 409 whose
        `would_discard` gives their number. So is a patch of `retain_ms` that would erase `done` messages.

        Once the patch has answered, a new `paused`, `max_unacked`, `max_unacked_per_key` or `rate_limit` holds on every
        node. Leases that were given before stay good.
      parameters:
        - name: force
          in: query
          description: Apply the patch even if it discards messages.
          schema: {type: boolean}
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/UpdateQueueRequest'}
          application/merge-patch+json:
            schema: {$ref: '#/components/schemas/UpdateQueueRequest'}
      responses:
        '200':
          description: The queue as it now is.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Queue'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        '423': {$ref: '#/components/responses/ResourceLocked'}
        default: {$ref: '#/components/responses/OtherProblem'}
    delete:
      operationId: deleteQueue
      tags: [Queues]
      summary: Delete a queue
      description: Deletes the queue with its messages and bindings, and cancels its consumers. Needs configure.
      parameters:
        - name: if_empty
          in: query
          description: Refuse with a 409 if the queue holds a message in any state but `done`.
          schema: {type: boolean}
        - name: if_unused
          in: query
          description: Refuse with a 409 if the queue has a consumer.
          schema: {type: boolean}
      responses:
        '204':
          description: It is gone, or never existed.
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        '423': {$ref: '#/components/responses/ResourceLocked'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/vhosts/{vhost}/queues/{name}/purge:
    parameters:
      - $ref: '#/components/parameters/VhostPath'
      - $ref: '#/components/parameters/QueuePath'
      - $ref: '#/components/parameters/ChannelHeader'
    post:
      operationId: purgeQueue
      tags: [Queues]
      summary: Purge a queue
      description: Discards messages without dead-lettering them. Unacked messages stay. Needs read.
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/PurgeRequest'}
      responses:
        '200':
          description: How many were discarded.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/PurgeResult'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        '423': {$ref: '#/components/responses/ResourceLocked'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/vhosts/{vhost}/queues/{name}/messages:
    parameters:
      - $ref: '#/components/parameters/VhostPath'
      - $ref: '#/components/parameters/QueuePath'
      - $ref: '#/components/parameters/ChannelHeader'
    get:
      operationId: peekMessages
      tags: [Messages]
      summary: Find messages
      description: |-
        Lists the messages that meet every filter, without delivering or changing them. Needs read. Ready messages come
        in the order of delivery, and any others in the order that they joined the queue.

        A request looks at up to 100,000 messages or 64 MiB. If more remain it has a `next_cursor`, even with no items.
      parameters:
        - name: state
          in: query
          description: >-
            Which messages to look at: those in one `MessageState`, or `any`. `ready` by default, or `done` with a filter
            that only those can meet.
          schema: {type: string, enum: [ready, blocked, unacked, delayed, dead, done, any], x-go-type: MessageState}
        - name: message_id
          in: query
          description: Only messages with this id.
          schema: {type: string}
        - name: ordering_key
          in: query
          description: Only messages with this ordering key.
          schema: {type: string}
        - name: routing_key
          in: query
          description: Only messages with this routing key.
          schema: {type: string}
        - name: type
          in: query
          description: Only messages of this type.
          schema: {type: string}
        - name: correlation_id
          in: query
          description: Only messages with this correlation id.
          schema: {type: string}
        - name: header
          in: query
          description: Only messages with this header, given as `name:value`. A value that is not a string is written as JSON.
          schema: {type: string}
        - name: contains
          in: query
          description: Only messages whose payload holds this text. Case matters.
          schema: {type: string}
        - name: error_contains
          in: query
          description: Only messages whose `last_error` holds this text. Case matters.
          schema: {type: string}
        - name: published_after
          in: query
          description: Only messages published after this time.
          schema: {type: string, format: date-time, x-go-type: string}
        - name: published_before
          in: query
          description: Only messages published before this time.
          schema: {type: string, format: date-time, x-go-type: string}
        - name: outcome
          in: query
          description: Only `done` messages that left in this way.
          schema: {$ref: '#/components/schemas/Outcome'}
        - name: finished_after
          in: query
          description: Only `done` messages that left after this time.
          schema: {type: string, format: date-time, x-go-type: string}
        - name: finished_before
          in: query
          description: Only `done` messages that left before this time.
          schema: {type: string, format: date-time, x-go-type: string}
        - $ref: '#/components/parameters/LimitQuery'
        - $ref: '#/components/parameters/CursorQuery'
      responses:
        '200':
          description: One page of messages.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/MessageList'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        '423': {$ref: '#/components/responses/ResourceLocked'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/vhosts/{vhost}/queues/{name}/messages/delete:
    parameters:
      - $ref: '#/components/parameters/VhostPath'
      - $ref: '#/components/parameters/QueuePath'
      - $ref: '#/components/parameters/ChannelHeader'
    post:
      operationId: deleteMessages
      tags: [Messages]
      summary: Delete messages
      description: >-
        Removes the messages that meet the filter, without dead-lettering them. This is how a delayed message is
        cancelled. Deleting a `done` message erases it from the history. Needs read.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/DeleteMessagesRequest'}
      responses:
        '200':
          description: What was done.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/DeleteMessagesAnswer'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        '423': {$ref: '#/components/responses/ResourceLocked'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/vhosts/{vhost}/queues/{name}/messages/move:
    parameters:
      - $ref: '#/components/parameters/VhostPath'
      - $ref: '#/components/parameters/QueuePath'
      - $ref: '#/components/parameters/ChannelHeader'
    post:
      operationId: moveMessages
      tags: [Messages]
      summary: Move messages to another queue
      description: >-
        Moves the messages that meet the filter, in order. A delayed one stays due at the same time, except that a retry with
        an ordering key arrives without its backoff, so that it keeps its place. `delivery_count` and the TTL start again. It never makes
        the destination drop a message. Needs read, and write on `amq.default`.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/MoveMessagesRequest'}
      responses:
        '200':
          description: What was done.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/MoveMessagesAnswer'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        '423': {$ref: '#/components/responses/ResourceLocked'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/vhosts/{vhost}/queues/{name}/messages/reschedule:
    parameters:
      - $ref: '#/components/parameters/VhostPath'
      - $ref: '#/components/parameters/QueuePath'
      - $ref: '#/components/parameters/ChannelHeader'
    post:
      operationId: rescheduleMessages
      tags: [Messages]
      summary: Change when delayed messages are due
      description: >-
        Gives the delayed messages that meet the filter a new time. That includes those that wait for a retry. Needs
        read.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/RescheduleMessagesRequest'}
      responses:
        '200':
          description: What was done.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/RescheduleMessagesAnswer'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        '423': {$ref: '#/components/responses/ResourceLocked'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/vhosts/{vhost}/queues/{name}/messages/replay:
    parameters:
      - $ref: '#/components/parameters/VhostPath'
      - $ref: '#/components/parameters/QueuePath'
      - $ref: '#/components/parameters/ChannelHeader'
    post:
      operationId: replayMessages
      tags: [Messages]
      summary: Deliver retained messages again
      description: >-
        Makes a new ready copy of each `done` message that meets the filter, and leaves the history as it is. Unless the
        filter has an `outcome`, it takes those that were `acked`, `rejected` or reached the `delivery_limit`. Needs
        read, and write on `amq.default`.
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/ReplayMessagesRequest'}
      responses:
        '200':
          description: What was done.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ReplayMessagesAnswer'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        '423': {$ref: '#/components/responses/ResourceLocked'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/vhosts/{vhost}/queues/{name}/keys:
    parameters:
      - $ref: '#/components/parameters/VhostPath'
      - $ref: '#/components/parameters/QueuePath'
      - $ref: '#/components/parameters/ChannelHeader'
    get:
      operationId: listKeys
      tags: [Queues]
      summary: List the ordering keys with the longest lines
      description: Lists the 100 ordering keys that have the most messages in the queue, the longest line first. Needs read.
      responses:
        '200':
          description: The lines.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/KeyLineList'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        '423': {$ref: '#/components/responses/ResourceLocked'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/vhosts/{vhost}/queues/{name}/redrive:
    parameters:
      - $ref: '#/components/parameters/VhostPath'
      - $ref: '#/components/parameters/QueuePath'
      - $ref: '#/components/parameters/ChannelHeader'
    post:
      operationId: redrive
      tags: [Messages]
      summary: Give dead messages another try
      description: >-
        Makes the queue's parked messages ready again or, on a dead-letter queue, returns each ready message to the
        queue where it last died. Resets `delivery_count` and the TTL, and keeps `deaths`. Needs read.
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/RedriveRequest'}
      responses:
        '200':
          description: How many were moved.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/RedriveAnswer'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        '423': {$ref: '#/components/responses/ResourceLocked'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/vhosts/{vhost}/queues/{name}/get:
    parameters:
      - $ref: '#/components/parameters/VhostPath'
      - $ref: '#/components/parameters/QueuePath'
      - $ref: '#/components/parameters/ChannelHeader'
    post:
      operationId: getMessages
      tags: [Receiving]
      summary: Get messages
      description: |-
        Takes messages under a lease. With `wait_ms` it is a long poll, which answers as soon as there is one message;
        waiters are served in turn. A message that is not settled before its lease ends is delivered again. Needs
        read.

        The response stops before 32 MiB, but holds at least one message. The tags in `ack` are settled first, and may
        have been applied even if the get fails.
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/GetRequest'}
      responses:
        '200':
          description: The deliveries. There are none if the wait ran out or the node is shutting down.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/GetResult'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        '423': {$ref: '#/components/responses/ResourceLocked'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/vhosts/{vhost}/queues/{name}/get-raw:
    parameters:
      - $ref: '#/components/parameters/VhostPath'
      - $ref: '#/components/parameters/QueuePath'
      - $ref: '#/components/parameters/ChannelHeader'
    post:
      operationId: getRaw
      tags: [Receiving]
      summary: Get one message as bytes
      description: Takes one message, like a get, and answers with exactly the bytes that were stored. Needs read.
      parameters:
        - name: wait_ms
          in: query
          description: How long to wait for a message. 0 by default.
          schema: {$ref: '#/components/schemas/WaitMs'}
        - name: auto_ack
          in: query
          description: Ack the message as it is sent. False by default.
          schema: {$ref: '#/components/schemas/AutoAck'}
        - name: lease_ms
          in: query
          description: How long the delivery may stay unacked. The queue's `lease_ms` by default.
          schema: {$ref: '#/components/schemas/LeaseMs'}
      responses:
        '200':
          description: The payload, with the message's `content_type` as `Content-Type`.
          headers:
            Warren-Delivery-Tag:
              description: Settles this delivery.
              schema: {type: string}
            Warren-Delivery-Count:
              description: How many times the message has been delivered, from 1.
              schema: {type: integer, format: int64}
            Warren-Ordering-Key:
              description: The message's `ordering_key`, percent-encoded, if it has one.
              schema: {type: string}
            Content-Encoding:
              description: The message's `content_encoding`, if it has one.
              schema: {type: string}
          content:
            application/octet-stream:
              schema: {type: string, format: binary}
            '*/*': {}
        '204':
          description: No message was ready in time.
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        '423': {$ref: '#/components/responses/ResourceLocked'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/vhosts/{vhost}/queues/{name}/ack:
    parameters:
      - $ref: '#/components/parameters/VhostPath'
      - $ref: '#/components/parameters/QueuePath'
      - $ref: '#/components/parameters/ChannelHeader'
    post:
      operationId: ack
      tags: [Receiving]
      summary: Ack deliveries
      description: >-
        Removes the messages for good. Tags that hold no lease are listed in a 409, and the others are applied all the
        same. Needs read.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/AckRequest'}
      responses:
        '200':
          description: All were acked.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/AckAnswer'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/LeaseLost'}
        '423': {$ref: '#/components/responses/ResourceLocked'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/vhosts/{vhost}/queues/{name}/reject:
    parameters:
      - $ref: '#/components/parameters/VhostPath'
      - $ref: '#/components/parameters/QueuePath'
      - $ref: '#/components/parameters/ChannelHeader'
    post:
      operationId: reject
      tags: [Receiving]
      summary: Reject deliveries
      description: >-
        Returns the messages to the queue, or gives up on them. A returned message waits out any delay or backoff,
        then goes ahead of those never delivered. Tags that hold no lease are listed in a 409, and the others are
        applied all the same. Needs read.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/RejectRequest'}
      responses:
        '200':
          description: All were rejected.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/RejectAnswer'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/LeaseLost'}
        '423': {$ref: '#/components/responses/ResourceLocked'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/vhosts/{vhost}/queues/{name}/release:
    parameters:
      - $ref: '#/components/parameters/VhostPath'
      - $ref: '#/components/parameters/QueuePath'
      - $ref: '#/components/parameters/ChannelHeader'
    post:
      operationId: release
      tags: [Receiving]
      summary: Hand back unstarted work
      description: >-
        Returns the messages to the queue, at once or after `delay_ms`, with no delivery spent and no backoff. Tags that
        hold no lease are listed in a 409, and the others are applied all the same. Needs read.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/ReleaseRequest'}
      responses:
        '200':
          description: All were released.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ReleaseAnswer'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/LeaseLost'}
        '423': {$ref: '#/components/responses/ResourceLocked'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/vhosts/{vhost}/queues/{name}/extend:
    parameters:
      - $ref: '#/components/parameters/VhostPath'
      - $ref: '#/components/parameters/QueuePath'
      - $ref: '#/components/parameters/ChannelHeader'
    post:
      operationId: extend
      tags: [Receiving]
      summary: Extend leases
      description: >-
        Sets the leases to end `lease_ms` from now. Tags that hold no lease are listed in a 409, and the others are
        applied all the same. Needs read.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/ExtendRequest'}
      responses:
        '200':
          description: All were extended.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ExtendAnswer'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/LeaseLost'}
        '423': {$ref: '#/components/responses/ResourceLocked'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/vhosts/{vhost}/queues/{name}/consume:
    parameters:
      - $ref: '#/components/parameters/VhostPath'
      - $ref: '#/components/parameters/QueuePath'
      - $ref: '#/components/parameters/ChannelHeader'
    post:
      operationId: consume
      tags: [Consumers]
      summary: Subscribe to a queue
      description: |-
        Streams deliveries as server-sent events. Consumers are served round-robin, each up to its `prefetch`. Settle
        deliveries with ack, reject or release, on any node. Needs read.

        When the stream ends, its unacked messages are requeued. Only after a `cancel` with the reason `shutdown` do
        their leases stay good.
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/ConsumeRequest'}
      responses:
        '200':
          description: >-
            One `consumer` event, then `delivery` events, with a comment every 15 seconds, and a last `cancel` event
            if the server ends the stream. Each event's data is one line of JSON.
          content:
            text/event-stream:
              schema: {$ref: '#/components/schemas/StreamEvent'}
              example: {consumer_tag: amq.ctag-Zk3xW9}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        '423': {$ref: '#/components/responses/ResourceLocked'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/vhosts/{vhost}/consumers:
    parameters:
      - $ref: '#/components/parameters/VhostPath'
    get:
      operationId: listConsumers
      tags: [Consumers]
      summary: List consumers
      description: Lists the user's own consumers, by tag. An administrator sees everyone's.
      parameters:
        - name: queue
          in: query
          description: Only the consumers of this queue.
          schema: {$ref: '#/components/schemas/Name'}
        - $ref: '#/components/parameters/LimitQuery'
        - $ref: '#/components/parameters/CursorQuery'
        - $ref: '#/components/parameters/PrefixQuery'
      responses:
        '200':
          description: One page of consumers.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ConsumerList'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '404': {$ref: '#/components/responses/NotFound'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/vhosts/{vhost}/consumers/{tag}:
    parameters:
      - $ref: '#/components/parameters/VhostPath'
      - $ref: '#/components/parameters/ConsumerPath'
    delete:
      operationId: cancelConsumer
      tags: [Consumers]
      summary: Unsubscribe a consumer
      description: Ends the consumer's stream and requeues its unacked messages. For its owner or an administrator.
      parameters:
        - name: requeue
          in: query
          description: >-
            True by default. With false the leases stay good, so that the consumer can finish or release what it
            holds, and an auto-delete queue waits 15 s before it goes.
          schema: {type: boolean}
      responses:
        '204':
          description: It is gone, or never existed.
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/vhosts/{vhost}/bindings:
    parameters:
      - $ref: '#/components/parameters/VhostPath'
      - $ref: '#/components/parameters/ChannelHeader'
    get:
      operationId: listBindings
      tags: [Bindings]
      summary: List bindings
      description: Lists the bindings that the user has some right to. `prefix` applies to the source's name.
      parameters:
        - name: source
          in: query
          description: Only bindings from this exchange.
          schema: {$ref: '#/components/schemas/Name'}
        - name: destination
          in: query
          description: Only bindings to a queue or exchange of this name.
          schema: {$ref: '#/components/schemas/Name'}
        - name: destination_type
          in: query
          description: Only bindings to this kind of destination.
          schema: {$ref: '#/components/schemas/DestinationType'}
        - $ref: '#/components/parameters/LimitQuery'
        - $ref: '#/components/parameters/CursorQuery'
        - $ref: '#/components/parameters/PrefixQuery'
      responses:
        '200':
          description: One page of bindings.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/BindingList'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '404': {$ref: '#/components/responses/NotFound'}
        default: {$ref: '#/components/responses/OtherProblem'}
    post:
      operationId: bind
      tags: [Bindings]
      summary: Bind a queue or an exchange
      description: >-
        Creates the binding unless it exists. `amq.default` takes no bindings. Needs read on the source and write on
        the destination. A `reject-publish` queue with a limit can stop its exchange, so a binding that leads to one
        also needs write on the source, and on each exchange that leads to the source.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/BindRequest'}
      responses:
        '200':
          description: It already exists.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Binding'}
        '201':
          description: It was created.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Binding'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        '423': {$ref: '#/components/responses/ResourceLocked'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/vhosts/{vhost}/bindings/{id}:
    parameters:
      - $ref: '#/components/parameters/VhostPath'
      - $ref: '#/components/parameters/BindingPath'
      - $ref: '#/components/parameters/ChannelHeader'
    delete:
      operationId: unbind
      tags: [Bindings]
      summary: Delete a binding
      description: Deletes the binding. Needs read on its source and write on its destination.
      responses:
        '204':
          description: It is gone, or never existed.
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        '423': {$ref: '#/components/responses/ResourceLocked'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/vhosts/{vhost}/channels:
    parameters:
      - $ref: '#/components/parameters/VhostPath'
    get:
      operationId: listChannels
      tags: [Channels]
      summary: List channels
      description: Lists the user's own channels, by id. An administrator sees everyone's.
      parameters:
        - $ref: '#/components/parameters/LimitQuery'
        - $ref: '#/components/parameters/CursorQuery'
        - $ref: '#/components/parameters/PrefixQuery'
      responses:
        '200':
          description: One page of channels.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ChannelList'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '404': {$ref: '#/components/responses/NotFound'}
        default: {$ref: '#/components/responses/OtherProblem'}
    post:
      operationId: openChannel
      tags: [Channels]
      summary: Open a channel
      description: >-
        Opens a channel that only this user can use. A request joins it, through any node, with the `Warren-Channel`
        header. Each such request renews it, and a waiting get or an open stream keeps it alive.
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/OpenChannelRequest'}
      responses:
        '201':
          description: It is open.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Channel'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/vhosts/{vhost}/channels/{id}:
    parameters:
      - $ref: '#/components/parameters/VhostPath'
      - $ref: '#/components/parameters/ChannelPath'
    get:
      operationId: getChannel
      tags: [Channels]
      summary: Get a channel
      description: Shows the channel without renewing it. For its owner or an administrator.
      responses:
        '200':
          description: The channel.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Channel'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '410': {$ref: '#/components/responses/ChannelClosed'}
        default: {$ref: '#/components/responses/OtherProblem'}
    delete:
      operationId: closeChannel
      tags: [Channels]
      summary: Close a channel
      description: >-
        Requeues the channel's unacked deliveries, cancels its consumers and deletes its exclusive queues, as timing
        out does. For its owner or an administrator.
      responses:
        '204':
          description: It is gone, or never existed.
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/vhosts/{vhost}/channels/{id}/heartbeat:
    parameters:
      - $ref: '#/components/parameters/VhostPath'
      - $ref: '#/components/parameters/ChannelPath'
    post:
      operationId: heartbeatChannel
      tags: [Channels]
      summary: Renew a channel
      description: Keeps an idle channel open for another `timeout_ms`.
      responses:
        '200':
          description: The renewed channel.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Channel'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '410': {$ref: '#/components/responses/ChannelClosed'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/vhosts/{vhost}/channels/{id}/recover:
    parameters:
      - $ref: '#/components/parameters/VhostPath'
      - $ref: '#/components/parameters/ChannelPath'
    post:
      operationId: recoverChannel
      tags: [Channels]
      summary: Requeue a channel's deliveries
      description: Requeues every unacked delivery of the channel, which stays open.
      responses:
        '200':
          description: How many were requeued.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/RecoverResult'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '410': {$ref: '#/components/responses/ChannelClosed'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/vhosts/{vhost}/connections:
    parameters:
      - $ref: '#/components/parameters/VhostPath'
    get:
      operationId: listConnections
      tags: [Connections]
      summary: List connections
      description: Lists the user's own AMQP connections, by id. An administrator sees everyone's.
      parameters:
        - $ref: '#/components/parameters/LimitQuery'
        - $ref: '#/components/parameters/CursorQuery'
        - $ref: '#/components/parameters/PrefixQuery'
      responses:
        '200':
          description: One page of connections.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ConnectionList'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '404': {$ref: '#/components/responses/NotFound'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/vhosts/{vhost}/connections/{id}:
    parameters:
      - $ref: '#/components/parameters/VhostPath'
      - $ref: '#/components/parameters/ConnectionPath'
    delete:
      operationId: closeConnection
      tags: [Connections]
      summary: Close a connection
      description: >-
        Requeues the connection's unacked deliveries, ends its consumers and deletes its exclusive queues. Within two
        seconds its node closes it with the reply code 320. For its owner or an administrator.
      responses:
        '204':
          description: It is gone, or never existed.
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/vhosts/{vhost}/transactions:
    parameters:
      - $ref: '#/components/parameters/VhostPath'
      - $ref: '#/components/parameters/ChannelHeader'
    post:
      operationId: transact
      tags: [Transactions]
      summary: Run a transaction
      description: >-
        Applies every part or none. One lost lease, full queue or unroutable mandatory message fails the whole, so
        ack-and-publish is exactly once from queue to queue. Needs each part's right.
      parameters:
        - $ref: '#/components/parameters/RequestKeyHeader'
        - $ref: '#/components/parameters/TraceparentHeader'
        - $ref: '#/components/parameters/TracestateHeader'
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/TransactionRequest'}
      responses:
        '200':
          description: Every part is committed.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/TransactionResult'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/LeaseLost'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '422': {$ref: '#/components/responses/Unroutable'}
        '423': {$ref: '#/components/responses/ResourceLocked'}
        '429': {$ref: '#/components/responses/QueueFull'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/vhosts/{vhost}/outbox:
    parameters:
      - $ref: '#/components/parameters/VhostPath'
    get:
      operationId: listKeptPublishes
      tags: [Publishing]
      summary: List the SQL publishes that are being kept
      description: >-
        Lists the messages that were published from SQL and could not be routed, oldest first. Each is tried again until
        it is routed or discarded. Needs an administrator.
      parameters:
        - $ref: '#/components/parameters/LimitQuery'
        - $ref: '#/components/parameters/CursorQuery'
      responses:
        '200':
          description: One page of them.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/KeptPublishList'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/vhosts/{vhost}/outbox/discard:
    parameters:
      - $ref: '#/components/parameters/VhostPath'
    post:
      operationId: discardKeptPublishes
      tags: [Publishing]
      summary: Discard SQL publishes that are being kept
      description: Drops them for good, which frees the later ones with their ordering keys. Needs an administrator.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/DiscardKeptRequest'}
      responses:
        '200':
          description: How many were discarded.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/DiscardKeptResult'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/vhosts/{vhost}/schedules:
    parameters:
      - $ref: '#/components/parameters/VhostPath'
    get:
      operationId: listSchedules
      tags: [Schedules]
      summary: List schedules
      description: Lists, by name, the schedules that the user may configure.
      parameters:
        - $ref: '#/components/parameters/LimitQuery'
        - $ref: '#/components/parameters/CursorQuery'
        - $ref: '#/components/parameters/PrefixQuery'
      responses:
        '200':
          description: One page of schedules.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ScheduleList'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/vhosts/{vhost}/schedules/{name}:
    parameters:
      - $ref: '#/components/parameters/VhostPath'
      - $ref: '#/components/parameters/SchedulePath'
    put:
      operationId: setSchedule
      tags: [Schedules]
      summary: Create or replace a schedule
      description: >-
        A schedule that exists keeps `paused`, and also `next_at` if its timetable is the same, so a program can send
        this at every start. The caller becomes its `owner`. Needs configure on the name, and the right to publish the
        message.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/SetScheduleRequest'}
      responses:
        '200':
          description: It was replaced.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Schedule'}
        '201':
          description: It was created.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Schedule'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        '413': {$ref: '#/components/responses/TooLarge'}
        default: {$ref: '#/components/responses/OtherProblem'}
    get:
      operationId: getSchedule
      tags: [Schedules]
      summary: Get a schedule
      description: Shows the schedule, its next times, and why it is failing if it is. Needs configure on the name.
      responses:
        '200':
          description: The schedule.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Schedule'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        default: {$ref: '#/components/responses/OtherProblem'}
    patch:
      operationId: updateSchedule
      tags: [Schedules]
      summary: Change, pause or resume a schedule
      description: >-
        Changes the fields that are given. A caller who gives `exchange` or `message` becomes the `owner`. Needs
        configure on the name, and the right to publish the message.
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/UpdateScheduleRequest'}
          application/merge-patch+json:
            schema: {$ref: '#/components/schemas/UpdateScheduleRequest'}
      responses:
        '200':
          description: The schedule as it now is.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Schedule'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        '413': {$ref: '#/components/responses/TooLarge'}
        default: {$ref: '#/components/responses/OtherProblem'}
    delete:
      operationId: deleteSchedule
      tags: [Schedules]
      summary: Delete a schedule
      description: No tick is published after the answer. Needs configure on the name, and the right to publish the message.
      responses:
        '204':
          description: It is gone, or never existed.
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/vhosts/{vhost}/schedules/{name}/run:
    parameters:
      - $ref: '#/components/parameters/VhostPath'
      - $ref: '#/components/parameters/SchedulePath'
    post:
      operationId: runSchedule
      tags: [Schedules]
      summary: Publish a schedule's message now
      description: >-
        Publishes it once, even if the schedule is paused, and leaves `next_at` alone. Needs configure on the name, and
        the right to publish the message.
      responses:
        '200':
          description: The confirm.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/PublishAnswer'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '422': {$ref: '#/components/responses/Unroutable'}
        '429': {$ref: '#/components/responses/QueueFull'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/vhosts/{vhost}/permissions:
    parameters:
      - $ref: '#/components/parameters/VhostPath'
    get:
      operationId: listPermissions
      tags: [Permissions]
      summary: List permissions
      description: Lists the rights granted in the vhost, by user. For administrators.
      parameters:
        - $ref: '#/components/parameters/LimitQuery'
        - $ref: '#/components/parameters/CursorQuery'
        - $ref: '#/components/parameters/PrefixQuery'
      responses:
        '200':
          description: One page of permissions.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/PermissionList'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/vhosts/{vhost}/permissions/{user}:
    parameters:
      - $ref: '#/components/parameters/VhostPath'
      - $ref: '#/components/parameters/PermissionPath'
    put:
      operationId: setPermission
      tags: [Permissions]
      summary: Set a user's rights
      description: >-
        Grants or changes rights in the vhost. A withdrawn right stops working on every node within two seconds. For
        administrators.
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/SetPermissionRequest'}
      responses:
        '200':
          description: They were updated.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Permission'}
        '201':
          description: They were granted.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Permission'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        default: {$ref: '#/components/responses/OtherProblem'}
    get:
      operationId: getPermission
      tags: [Permissions]
      summary: Get a user's rights
      description: Shows what the user may do in the vhost. For administrators.
      responses:
        '200':
          description: The rights.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Permission'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        default: {$ref: '#/components/responses/OtherProblem'}
    delete:
      operationId: deletePermission
      tags: [Permissions]
      summary: Withdraw a user's rights
      description: Ends the user's access to the vhost. For administrators.
      responses:
        '204':
          description: It is gone, or never existed.
        '403': {$ref: '#/components/responses/AccessRefused'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/audit:
    get:
      operationId: listAudit
      tags: [Users]
      summary: Read the audit log
      description: >-
        Lists who changed users, tokens, rights, vhosts or durable topology, and who acted on stored messages, newest first.
        The filters combine. A request looks at 100,000 entries at most, so a page may be empty and still have a
        `next_cursor`. For administrators.
      parameters:
        - $ref: '#/components/parameters/LimitQuery'
        - $ref: '#/components/parameters/CursorQuery'
        - {name: user, in: query, description: Only this user's changes., schema: {type: string}}
        - {name: action, in: query, description: 'Only this action, such as `queue.delete`, or this kind, such as `queue`.', schema: {type: string}}
        - {name: vhost, in: query, description: Only changes in this vhost., schema: {type: string}}
        - {name: name, in: query, description: Only changes to what has this name., schema: {type: string}}
      responses:
        '200':
          description: One page of entries.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/AuditEntryList'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/users:
    get:
      operationId: listUsers
      tags: [Users]
      summary: List users
      description: Lists the users, by name. For administrators.
      parameters:
        - $ref: '#/components/parameters/LimitQuery'
        - $ref: '#/components/parameters/CursorQuery'
        - $ref: '#/components/parameters/PrefixQuery'
      responses:
        '200':
          description: One page of users.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/UserList'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/users/{name}:
    parameters:
      - $ref: '#/components/parameters/UserPath'
    put:
      operationId: setUser
      tags: [Users]
      summary: Create or update a user
      description: >-
        Creates the user, or changes the stated fields and keeps the rest. The last administrator cannot lose that
        tag. A new password ends the user's console sessions. For administrators, except that users may change their
        own `password` if they log in with the old one.
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/SetUserRequest'}
      responses:
        '200':
          description: The user was updated.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/User'}
        '201':
          description: The user was created.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/User'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '409': {$ref: '#/components/responses/Conflict'}
        default: {$ref: '#/components/responses/OtherProblem'}
    get:
      operationId: getUser
      tags: [Users]
      summary: Get a user
      description: Shows the user, without any secret. For administrators.
      responses:
        '200':
          description: The user.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/User'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        default: {$ref: '#/components/responses/OtherProblem'}
    delete:
      operationId: deleteUser
      tags: [Users]
      summary: Delete a user
      description: >-
        Deletes the user's account, tokens and rights. The last administrator cannot be deleted. For administrators.
      responses:
        '204':
          description: It is gone, or never existed.
        '403': {$ref: '#/components/responses/AccessRefused'}
        '409': {$ref: '#/components/responses/Conflict'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/users/{name}/permissions:
    parameters:
      - $ref: '#/components/parameters/UserPath'
    get:
      operationId: listUserPermissions
      tags: [Permissions]
      summary: List a user's rights in every vhost
      description: >-
        Lists the rights granted to the user, by vhost. What a tag allows is not listed. For that user or an
        administrator.
      parameters:
        - $ref: '#/components/parameters/LimitQuery'
        - $ref: '#/components/parameters/CursorQuery'
        - $ref: '#/components/parameters/PrefixQuery'
      responses:
        '200':
          description: One page of permissions.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/PermissionList'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/users/{name}/tokens:
    parameters:
      - $ref: '#/components/parameters/UserPath'
    get:
      operationId: listTokens
      tags: [Users]
      summary: List tokens
      description: Lists a user's tokens, without their secrets. For that user or an administrator.
      parameters:
        - $ref: '#/components/parameters/LimitQuery'
        - $ref: '#/components/parameters/CursorQuery'
        - $ref: '#/components/parameters/PrefixQuery'
      responses:
        '200':
          description: One page of tokens.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/TokenList'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        default: {$ref: '#/components/responses/OtherProblem'}
    post:
      operationId: createToken
      tags: [Users]
      summary: Create a token
      description: >-
        Creates a bearer token with the user's rights. For that user, logged in by password, or an administrator.
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/CreateTokenRequest'}
      responses:
        '201':
          description: The token. Only this answer shows the secret, in `token`.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Token'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/users/{name}/tokens/{id}:
    parameters:
      - $ref: '#/components/parameters/UserPath'
      - $ref: '#/components/parameters/TokenPath'
    delete:
      operationId: deleteToken
      tags: [Users]
      summary: Revoke a token
      description: The token stops working on every node within two seconds. For its user or an administrator.
      responses:
        '204':
          description: It is gone, or never existed.
        '403': {$ref: '#/components/responses/AccessRefused'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/whoami:
    get:
      operationId: whoami
      tags: [Users]
      summary: Identify the caller
      description: Tells whom the credentials belong to.
      responses:
        '200':
          description: The caller.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Identity'}
        '401': {$ref: '#/components/responses/Unauthenticated'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /v1/definitions:
    get:
      operationId: exportDefinitions
      tags: [Definitions]
      summary: Export definitions
      description: >-
        Exports topology, users and permissions, but no messages. The vhost `default` is RabbitMQ's `/`. For
        administrators.
      parameters:
        - name: vhost
          in: query
          description: Export only the topology of this vhost.
          schema: {$ref: '#/components/schemas/Name'}
      responses:
        '200':
          description: The definitions.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Definitions'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        default: {$ref: '#/components/responses/OtherProblem'}
    post:
      operationId: importDefinitions
      tags: [Definitions]
      summary: Import definitions
      description: >-
        Applies the whole document or none of it, and is safe to repeat. RabbitMQ's vhost `/` is `default`. The
        caller's own password is kept. For administrators.
      parameters:
        - name: vhost
          in: query
          description: Import the topology into this vhost.
          schema: {$ref: '#/components/schemas/Name'}
        - name: dry_run
          in: query
          description: Report what would change, and change nothing.
          schema: {type: boolean}
        - name: skip_unsupported
          in: query
          description: >-
            Leave out what Warren cannot honour, with a warning, instead of refusing the import. Access is never
            widened.
          schema: {type: boolean}
        - name: update
          in: query
          description: >-
            Give the queues and exchanges that exist the settings that the document states and a `PATCH` could
            change, apart from `paused`. A setting that it does not state is kept.
          schema: {type: boolean}
        - name: force
          in: query
          description: >-
            With `update`, go ahead even if that discards messages or cuts history short. Otherwise such an import is
            refused with a 409 whose `would_discard` gives their number.
          schema: {type: boolean}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/Definitions'}
      responses:
        '200':
          description: What was changed, or would be.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ImportResult'}
        '400': {$ref: '#/components/responses/InvalidRequest'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '422': {$ref: '#/components/responses/Unsupported'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /healthz:
    get:
      operationId: getHealth
      tags: [Node]
      summary: Check that the node runs
      description: Answers 200 while the process serves requests, whatever the state of the database. `HEAD` works too.
      security: []
      responses:
        '200':
          description: The node runs.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Health'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /readyz:
    get:
      operationId: getReadiness
      tags: [Node]
      summary: Check that the node is ready
      description: >-
        Answers 200 only while the database answers and the node is not draining. Point load balancers here. `HEAD`
        works too.
      security: []
      responses:
        '200':
          description: The node is ready.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Health'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        '503': {$ref: '#/components/responses/Unavailable'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /metrics:
    get:
      operationId: getMetrics
      tags: [Node]
      summary: Read metrics
      description: Needs the tag `monitoring` or `administrator`.
      responses:
        '200':
          description: Metrics in Prometheus's text format.
          content:
            text/plain:
              schema: {type: string}
        '401': {$ref: '#/components/responses/Unauthenticated'}
        '403': {$ref: '#/components/responses/AccessRefused'}
        default: {$ref: '#/components/responses/OtherProblem'}

  /openapi.yaml:
    get:
      operationId: getOpenAPI
      tags: [Node]
      summary: Read this document
      description: The description of the API that this node serves.
      security: []
      responses:
        '200':
          description: The OpenAPI document.
          content:
            application/yaml: {}
        '403': {$ref: '#/components/responses/AccessRefused'}
        default: {$ref: '#/components/responses/OtherProblem'}

components:
  securitySchemes:
    basicAuth:
      type: http
      scheme: basic
      description: A user's name and password.
    bearerAuth:
      type: http
      scheme: bearer
      description: A token from `createToken`.

  parameters:
    VhostPath:
      name: vhost
      in: path
      required: true
      description: The vhost's name.
      schema: {$ref: '#/components/schemas/Name'}
      example: default
    ExchangePath:
      name: name
      in: path
      required: true
      description: The exchange's name. The default exchange is `amq.default`.
      schema: {$ref: '#/components/schemas/Name'}
      example: orders
    PublishExchangePath:
      name: name
      in: path
      required: true
      description: The exchange's name. `amq.default` leads to the queue that the routing key names.
      schema: {$ref: '#/components/schemas/Name'}
      example: amq.default
    QueuePath:
      name: name
      in: path
      required: true
      description: The queue's name.
      schema: {$ref: '#/components/schemas/Name'}
      example: jobs
    SchedulePath:
      name: name
      in: path
      required: true
      description: The schedule's name.
      schema: {$ref: '#/components/schemas/Name'}
      example: nightly-report
    UserPath:
      name: name
      in: path
      required: true
      description: The user's name.
      schema: {$ref: '#/components/schemas/Name'}
      example: billing
    PermissionPath:
      name: user
      in: path
      required: true
      description: The user's name.
      schema: {$ref: '#/components/schemas/Name'}
      example: billing
    BindingPath:
      name: id
      in: path
      required: true
      description: The binding's `id`.
      schema: {type: string}
    ChannelPath:
      name: id
      in: path
      required: true
      description: The channel's `id`.
      schema: {type: string}
    ConnectionPath:
      name: id
      in: path
      required: true
      description: The connection's `id`.
      schema: {type: string}
    TokenPath:
      name: id
      in: path
      required: true
      description: The token's `id`.
      schema: {type: string}
    ConsumerPath:
      name: tag
      in: path
      required: true
      description: The consumer's `consumer_tag`.
      schema: {type: string}
    LimitQuery:
      name: limit
      in: query
      description: The most items on a page. 100 by default.
      schema: {type: integer, minimum: 1, maximum: 1000}
    CursorQuery:
      name: cursor
      in: query
      description: The `next_cursor` of the page before.
      schema: {type: string}
    PrefixQuery:
      name: prefix
      in: query
      description: Only items whose name begins with this.
      schema: {type: string}
    ChannelHeader:
      name: Warren-Channel
      in: header
      description: Runs the request on this channel, and renews the channel.
      schema: {type: string}
    IdempotencyKeyHeader:
      name: Idempotency-Key
      in: header
      description: >-
        Sets the message's `dedup_key`, and may be bare or in double quotes. Unlike that field, it refuses a repeat
        whose payload differs, with a 422 `idempotency_key_reused`.
      schema: {$ref: '#/components/schemas/DedupKey'}
    RequestKeyHeader:
      name: Idempotency-Key
      in: header
      description: >-
        Makes the whole request safe to repeat, for the `dedup_window_ms` at the top of its body. A repeat changes
        nothing. It gets the first request's results, each marked `duplicate`, even if it would be refused by now. A
        request with the same key and other messages or tags gets a 422 `idempotency_key_reused`. A refused request does
        not use up its key. Keys are kept apart by user, and for a batch by exchange. The key may be bare or in double
        quotes.
      schema: {$ref: '#/components/schemas/DedupKey'}
    TraceparentHeader:
      name: traceparent
      in: header
      description: A W3C trace context, which travels in the message's `headers`. It is ignored if it is invalid or given twice.
      schema: {type: string}
    TracestateHeader:
      name: tracestate
      in: header
      description: The vendors' part of a W3C trace context. It travels with the `traceparent` that it belongs to.
      schema: {type: string}

  headers:
    RetryAfter:
      description: Seconds to wait before trying again.
      schema: {type: integer}

  responses:
    InvalidRequest:
      description: The request is malformed or out of range (`invalid_request`). `field` points at the fault.
      content:
        application/problem+json:
          schema: {$ref: '#/components/schemas/Problem'}
    Unauthenticated:
      description: The credentials are missing or wrong (`unauthenticated`).
      content:
        application/problem+json:
          schema: {$ref: '#/components/schemas/Problem'}
    AccessRefused:
      description: The caller may not do this (`access_refused`).
      content:
        application/problem+json:
          schema: {$ref: '#/components/schemas/Problem'}
    NotFound:
      description: Something that the request names does not exist (`not_found`).
      content:
        application/problem+json:
          schema: {$ref: '#/components/schemas/Problem'}
    Conflict:
      description: The request disagrees with what exists, or its condition is not met (`conflict`).
      content:
        application/problem+json:
          schema: {$ref: '#/components/schemas/Problem'}
    LeaseLost:
      description: The tags in `delivery_tags` hold no lease (`lease_lost`).
      content:
        application/problem+json:
          schema: {$ref: '#/components/schemas/Problem'}
    ChannelClosed:
      description: The channel is closed, timed out or unknown (`channel_closed`).
      content:
        application/problem+json:
          schema: {$ref: '#/components/schemas/Problem'}
    TooLarge:
      description: The request or a message is past a size limit, or can never fit in its queue (`too_large`).
      content:
        application/problem+json:
          schema: {$ref: '#/components/schemas/Problem'}
    Unroutable:
      description: >-
        A mandatory message matched no queue (`unroutable`), or its `Idempotency-Key` was used for another payload
        (`idempotency_key_reused`).
      content:
        application/problem+json:
          schema: {$ref: '#/components/schemas/Problem'}
    Unsupported:
      description: The definitions hold what Warren cannot honour (`unsupported`). `unsupported` lists it all.
      content:
        application/problem+json:
          schema: {$ref: '#/components/schemas/Problem'}
    ResourceLocked:
      description: >-
        The queue is another channel's, or an exclusive or single active consumer holds it (`resource_locked`).
      content:
        application/problem+json:
          schema: {$ref: '#/components/schemas/Problem'}
    QueueFull:
      description: A queue is full (`queue_full`), or the node is busy (`too_many_requests`).
      headers:
        Retry-After: {$ref: '#/components/headers/RetryAfter'}
      content:
        application/problem+json:
          schema: {$ref: '#/components/schemas/Problem'}
    Unavailable:
      description: The node cannot serve requests now (`unavailable`).
      headers:
        Retry-After: {$ref: '#/components/headers/RetryAfter'}
      content:
        application/problem+json:
          schema: {$ref: '#/components/schemas/Problem'}
    OtherProblem:
      description: Any other error. `code` tells which.
      content:
        application/problem+json:
          schema: {$ref: '#/components/schemas/Problem'}

  schemas:
    # Values that several schemas share

    Name:
      description: 1 to 255 bytes of UTF-8 without control characters, and not `.` or `..`.
      type: string
      minLength: 1
      maxLength: 255
    NextCursor:
      description: The `cursor` of the next page. Absent on the last.
      type: string
    RoutingKey:
      description: What exchanges route by. Up to 255 bytes without NUL, and empty by default.
      type: string
      maxLength: 255
    Payload:
      description: >-
        Any JSON value, `null` included. A string is stored as its UTF-8 text, and other JSON as the bytes received,
        so big numbers and key order survive. It may be nested 100 levels deep. A message has either this or
        `payload_base64`.
      x-go-type: json.RawMessage
      x-go-type-skip-optional-pointer: true
    PayloadBase64:
      description: Any bytes, in standard base64. A message has either this or `payload`.
      type: string
      format: byte
      contentEncoding: base64
    MessageHeaders:
      x-go-name: Headers
      description: >-
        The application's own metadata, which headers exchanges route by. `CC` and `BCC`, each a list of strings, add
        routing keys; `BCC` is not delivered.
      type: object
      additionalProperties: true
      x-go-type: json.RawMessage
      x-go-type-skip-optional-pointer: true
    MessageID:
      description: Identifies the message. Generated if the publisher gives none.
      type: string
      maxLength: 255
    ContentType:
      description: The payload's media type.
      type: string
      maxLength: 255
    ContentEncoding:
      description: How the payload is encoded, such as `gzip`. Warren does not decode it.
      type: string
      maxLength: 255
    CorrelationID:
      description: Ties a reply to its request.
      type: string
      maxLength: 255
    ReplyTo:
      description: The queue that a reply should go to, through `amq.default`.
      type: string
      maxLength: 255
    MessageType:
      description: The application's name for this kind of message.
      type: string
      maxLength: 255
    AppID:
      description: The publishing application.
      type: string
      maxLength: 255
    Priority:
      description: Higher goes first, up to the queue's `max_priority`. 0 by default.
      type: integer
      minimum: 0
      maximum: 255
    Persistent:
      description: >-
        True by default. If false, the confirm does not wait for the disk, and a crash of PostgreSQL may lose the
        message.
      type: boolean
    Mandatory:
      description: >-
        Answer 422 if no queue matches, instead of discarding the message. It is true by default on `amq.default`,
        and false on other exchanges. It is also false by default for a reply, which may come after its queue has
        gone: a message whose key begins with `amq.gen-` or `amq.reply-`, or one with a `correlation_id` and no
        `reply_to`.
      type: boolean
    TTLMs:
      description: How long a message may wait, from when it is first ready, before it expires. Unlimited by default.
      type: integer
      format: int64
      minimum: 0
      maximum: 3153600000000
    DelayMs:
      description: How long until the message is ready. At most a year, and 0 by default.
      type: integer
      format: int64
      minimum: 0
      maximum: 31536000000
    DeliverAt:
      description: >-
        When the message is ready, in place of `delay_ms`. It needs an offset, such as `Z` or `+02:00`, and may be at
        most a year ahead. A past time means now.
      type: string
      format: date-time
    OrderingKey:
      description: >-
        In each queue, the messages with one key are delivered one at a time, in the order that they were confirmed.
        Each is `blocked` until the one before it has left for good. Other keys are not held up. At most 255 bytes,
        and an empty key is none.
      type: string
      maxLength: 255
    DedupKey:
      description: >-
        Makes a publish safe to repeat. Within the window, the same user sending this key to the same exchange and
        routing key gets `duplicate`, even after the first message was consumed. A key is recorded only when a queue
        took the message. It lapses early once all such queues are deleted, unless one had a dead-letter exchange.
      type: string
      minLength: 1
      maxLength: 255
    DedupWindowMs:
      description: How long `dedup_key` is remembered. A day by default.
      type: integer
      format: int64
      minimum: 1
      maximum: 3153600000000
    WaitMs:
      description: How long to wait. At most 45 seconds, which is under the idle timeout of common proxies.
      type: integer
      format: int64
      minimum: 0
      maximum: 45000
    LeaseMs:
      description: How long a delivery may stay unacked, from 100 ms to 12 hours.
      type: integer
      format: int64
      minimum: 100
      maximum: 43200000
    AutoAck:
      description: Ack each message as it is sent, so that a lost response loses it. False by default.
      type: boolean
    DeliveryTags:
      description: The `delivery_tag` of each delivery.
      type: array
      items: {type: string}
      minItems: 1
      maxItems: 1000

    # Errors

    ProblemCode:
      description: The stable name of a kind of error.
      type: string
      enum:
        - invalid_request
        - unauthenticated
        - access_refused
        - not_found
        - method_not_allowed
        - request_timeout
        - conflict
        - lease_lost
        - channel_closed
        - too_large
        - unroutable
        - idempotency_key_reused
        - unsupported
        - resource_locked
        - queue_full
        - too_many_requests
        - internal
        - unavailable
        - outcome_unknown
    Problem:
      description: An error, as RFC 9457 describes.
      type: object
      required: [type, title, status, code, detail]
      properties:
        type:
          description: A URI reference for this kind of error.
          type: string
        title:
          description: A short name for this kind of error.
          type: string
        status:
          description: The HTTP status.
          type: integer
        code:
          description: What programs should branch on.
          type: string
          anyOf: [{$ref: '#/components/schemas/ProblemCode'}, {type: string}]
          x-go-type: ProblemCode
        detail:
          description: What went wrong and what to do, for people.
          type: string
        field:
          description: The field or parameter at fault.
          type: string
        delivery_tags:
          description: With `lease_lost`, the tags that hold no lease.
          type: array
          items: {type: string}
        queue:
          description: With `queue_full` or `too_large`, the queue that refused, if the user has some right to it.
          type: string
        would_discard:
          description: >-
            With the `conflict` of a queue's `PATCH` or of an import, how many messages it would discard. Above 50,000
            it may be an estimate.
          type: integer
          format: int64
        would_erase:
          description: How many of those in `would_discard` are `done` messages. Absent if none is.
          type: integer
          format: int64
        unsupported:
          description: With `unsupported`, everything that cannot be honoured.
          type: array
          items: {type: string}
        request_id:
          description: Finds the request in the node's log.
          type: string
      examples:
        - type: about:blank
          title: Not Found
          status: 404
          code: not_found
          detail: There is no queue "jobs" in vhost "default". Declare it first.

    # Vhosts

    DeclareVhostRequest:
      description: A vhost has no settings.
      type: object
      x-go-type: struct{}
      additionalProperties: false
      properties: {}
      examples:
        - {}
    Vhost:
      description: A broker of its own, with its exchanges, queues and permissions.
      type: object
      required: [name, created_at]
      properties:
        name: {$ref: '#/components/schemas/Name'}
        created_at: {type: string, format: date-time}
    VhostList:
      description: One page of vhosts.
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Vhost'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
    Overview:
      description: Totals over what the user may see in a vhost.
      type: object
      required: [queues, exchanges, consumers, channels, counts, published_total, delivered_total, time]
      properties:
        queues: {type: integer, format: int64}
        exchanges: {type: integer, format: int64}
        consumers: {type: integer, format: int64}
        channels: {type: integer, format: int64}
        counts: {$ref: '#/components/schemas/Counts'}
        published_total:
          description: The sum over the existing queues. It falls when a queue is deleted.
          type: integer
          format: int64
        delivered_total:
          description: The sum over the existing queues. It falls when a queue is deleted.
          type: integer
          format: int64
        time:
          description: When the totals were read.
          type: string
          format: date-time

    # Exchanges

    ExchangeType:
      description: >-
        How an exchange routes. `direct` matches the routing key exactly, `fanout` matches everything, `topic` matches
        patterns of dotted words, and `headers` matches the message's headers.
      type: string
      enum: [direct, fanout, topic, headers]
    DeclareExchangeRequest:
      description: An exchange's settings.
      type: object
      additionalProperties: false
      properties:
        type:
          description: How it routes. `direct` by default.
          $ref: '#/components/schemas/ExchangeType'
        durable:
          description: True by default. If false, it is removed when PostgreSQL restarts, crashes or fails over.
          type: boolean
        auto_delete:
          description: Delete it when the last binding from it is removed. False by default.
          type: boolean
        internal:
          description: Take messages only from other exchanges and from dead-lettering. False by default.
          type: boolean
        alternate_exchange:
          description: The exchange that gets the messages which match no binding. None by default.
          $ref: '#/components/schemas/Name'
      examples:
        - {type: topic}
    UpdateExchangeRequest:
      description: A merge patch of an exchange. Its other settings are fixed for its life.
      type: object
      additionalProperties: false
      properties:
        alternate_exchange:
          description: The exchange that gets the messages which match no binding. `null` removes it, and if absent it is kept.
          type: [string, 'null']
          minLength: 1
          maxLength: 255
          x-omitempty: true
      examples:
        - {alternate_exchange: unrouted}
    Exchange:
      description: An exchange. `DeclareExchangeRequest` explains its settings.
      type: object
      required: [name, type, durable, auto_delete, internal, created_at]
      properties:
        name: {$ref: '#/components/schemas/Name'}
        type:
          description: How it routes.
          type: string
          anyOf: [{$ref: '#/components/schemas/ExchangeType'}, {type: string}]
          x-go-type: ExchangeType
        durable: {type: boolean}
        auto_delete: {type: boolean}
        internal: {type: boolean}
        alternate_exchange: {type: string}
        created_at: {type: string, format: date-time}
    ExchangeList:
      description: One page of exchanges.
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Exchange'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
    RouteRequest:
      description: The parts of a message that routing looks at.
      type: object
      additionalProperties: false
      properties:
        routing_key: {$ref: '#/components/schemas/RoutingKey'}
        headers: {$ref: '#/components/schemas/MessageHeaders'}
      examples:
        - {routing_key: order.paid}
    RouteAnswer:
      x-go-name: RouteResult
      description: Where a message would go.
      type: object
      required: [queues, queue_count]
      properties:
        queues:
          description: The names of those queues that the user has some right to, sorted.
          type: array
          items: {type: string}
        queue_count:
          description: How many queues it would reach, named or not.
          type: integer
          format: int64
      examples:
        - {queues: [audit, jobs], queue_count: 2}

    # Queues

    Overflow:
      description: >-
        What a full queue does. `reject-publish` refuses new messages with a 429. `drop-head` drops the oldest of the
        lowest priority, which is dead-lettered or else discarded.
      type: string
      enum: [drop-head, reject-publish]
    MessageState:
      description: >-
        Where a message is in its life. `ready` waits for a consumer, `blocked` waits for an earlier message with its
        `ordering_key`, `unacked` is leased to a consumer, `delayed` waits for its time, and `dead` is parked until it
        is redriven or purged. A `done` message has left a queue with `retain_ms`, and is kept as history.
      type: string
      enum: [ready, blocked, unacked, delayed, dead, done]
    HeldBy:
      description: >-
        Why a queue is delivering nothing for now. The first three name a setting. `retry` means that a message of a
        `single_active_consumer` queue is waiting for its retry, and the others wait behind it.
      type: string
      enum: [paused, max_unacked, rate_limit, retry]
    RateLimitRequest:
      description: Spreads deliveries evenly over time, counted across all nodes. A redelivery counts too.
      type: object
      additionalProperties: false
      required: [messages, per_ms]
      properties:
        messages:
          description: How many deliveries to allow in each `per_ms`.
          type: integer
          format: int64
          minimum: 1
          maximum: 1000000000
        per_ms:
          description: The period.
          type: integer
          format: int64
          minimum: 1
          maximum: 31536000000
        burst:
          description: The most deliveries that an idle queue saves up. A tenth of `messages` by default, and at least 1.
          type: integer
          format: int64
          minimum: 1
          maximum: 1000000000
    RateLimitPatch:
      description: Changes to `rate_limit`. A queue that has none needs `messages` and `per_ms`.
      type: [object, 'null']
      x-omitempty: true
      additionalProperties: false
      properties:
        messages: {type: [integer, 'null'], format: int64, minimum: 1, maximum: 1000000000, x-omitempty: true}
        per_ms: {type: [integer, 'null'], format: int64, minimum: 1, maximum: 31536000000, x-omitempty: true}
        burst: {type: [integer, 'null'], format: int64, minimum: 1, maximum: 1000000000, x-omitempty: true}
    RateLimit:
      description: A queue's rate limit. `RateLimitRequest` explains it.
      type: object
      required: [messages, per_ms, burst]
      properties:
        messages: {type: integer, format: int64}
        per_ms: {type: integer, format: int64}
        burst: {type: integer, format: int64}
    RetryBackoffRequest:
      description: >-
        Growing waits, with up to 20% added jitter, after a lapsed lease or a reject that states no `delay_ms`.
        Without it, a message's first ten failures return it at once, and later ones wait from a second, doubling to
        a minute. A `single_active_consumer` queue has no such default.
      type: object
      additionalProperties: false
      required: [initial_ms]
      properties:
        initial_ms:
          description: The wait before the second delivery.
          type: integer
          format: int64
          minimum: 1
          maximum: 31536000000
        multiplier:
          description: How much longer each further wait is. 2 by default.
          type: number
          format: double
          minimum: 1
        max_ms:
          description: The longest wait, no less than `initial_ms`.
          type: integer
          format: int64
          minimum: 1
          maximum: 31536000000
    RetryBackoffPatch:
      description: Changes to `retry_backoff`. A queue that has none needs `initial_ms`.
      type: [object, 'null']
      x-omitempty: true
      additionalProperties: false
      properties:
        initial_ms: {type: [integer, 'null'], format: int64, minimum: 1, maximum: 31536000000, x-omitempty: true}
        multiplier: {type: [number, 'null'], format: double, minimum: 1, x-omitempty: true}
        max_ms: {type: [integer, 'null'], format: int64, minimum: 1, maximum: 31536000000, x-omitempty: true}
    RetryBackoff:
      description: A queue's waits between deliveries. `RetryBackoffRequest` explains them.
      type: object
      required: [initial_ms, multiplier]
      properties:
        initial_ms: {type: integer, format: int64}
        multiplier: {type: number, format: double}
        max_ms: {type: integer, format: int64}
    DeclareQueueRequest:
      description: A queue's settings. The first five are fixed for its life, and `PATCH` changes the rest.
      type: object
      additionalProperties: false
      properties:
        durable:
          description: >-
            True by default. If false, it is removed when PostgreSQL restarts, crashes or fails over. A node's restart
            removes nothing.
          type: boolean
        exclusive:
          description: >-
            It belongs to the request's channel and ends with it, so it is never durable. Others may only publish to
            it and see it listed. False by default.
          type: boolean
        auto_delete:
          description: Delete it when its last subscribed consumer leaves. False by default.
          type: boolean
        single_active_consumer:
          description: >-
            Only one subscribed consumer receives at a time, and a message that waits for its retry holds back the
            others. A consumer that lets a lease lapse loses all of its leases, and becomes the last standby. False by
            default.
          type: boolean
        max_priority:
          description: The highest priority it tells apart. By default it ignores priorities.
          type: integer
          minimum: 1
          maximum: 255
        lease_ms:
          description: How long a delivery may stay unacked. 30 seconds by default.
          $ref: '#/components/schemas/LeaseMs'
        expires_ms:
          description: >-
            Delete it after this long with no get, consumer, unacked message or `PUT`. Never by default. If it holds
            delayed or parked messages, it loses only its bindings. A paused queue counts as used.
          type: integer
          format: int64
          minimum: 1
          maximum: 3153600000000
        message_ttl_ms: {$ref: '#/components/schemas/TTLMs'}
        max_length:
          description: The most ready, blocked and delayed messages, checked at publish. Unlimited by default.
          type: integer
          format: int64
          minimum: 0
        max_bytes:
          description: >-
            The most payload bytes of ready, blocked and delayed messages, checked at publish. Unlimited by default.
          type: integer
          format: int64
          minimum: 0
        overflow:
          description: >-
            What it does when full. `reject-publish` by default, but `drop-head` while it is a temporary queue: one
            with `exclusive`, `auto_delete` or `expires_ms`.
          $ref: '#/components/schemas/Overflow'
        max_deliveries:
          description: >-
            After exactly this many deliveries a message is dead-lettered, or parked as `dead` if there is no
            dead-letter exchange. Unlimited by default.
          type: integer
          minimum: 1
          maximum: 2147483647
        retry_backoff: {$ref: '#/components/schemas/RetryBackoffRequest'}
        dead_letter_exchange:
          description: The exchange that gets rejected, expired, dropped and exhausted messages. None by default.
          type: string
          maxLength: 255
        dead_letter_routing_key:
          description: >-
            Replaces a dead letter's routing key, `CC` and `BCC`, and needs `dead_letter_exchange`. By default it
            keeps its own.
          $ref: '#/components/schemas/RoutingKey'
        max_unacked_per_key:
          description: >-
            How many messages with one `ordering_key` may be out at once. 1 by default. With more, keys still take
            turns, but the messages of a key are no longer handled in strict order.
          type: integer
          format: int64
          minimum: 1
          maximum: 2147483647
        paused:
          description: Deliver nothing. Publishes, settles, TTLs and limits go on. False by default.
          type: boolean
        max_unacked:
          description: The most messages that may be leased at once, across all consumers. Unlimited by default.
          type: integer
          format: int64
          minimum: 1
          maximum: 2147483647
        rate_limit: {$ref: '#/components/schemas/RateLimitRequest'}
        retain_ms:
          description: >-
            How long a message that has left the queue is kept in the state `done`, where it can be found and replayed.
            None is kept by default.
          type: integer
          format: int64
          minimum: 1
          maximum: 3153600000000
      examples:
        - {max_deliveries: 5, retry_backoff: {initial_ms: 1000, max_ms: 60000}}
    # Without x-omitempty, oapi-codegen's clients send null for every field that the caller left out.
    UpdateQueueRequest:
      description: >-
        A merge patch of the settings that `DeclareQueueRequest` explains. An absent field is kept, and `null`
        restores its default.
      type: object
      additionalProperties: false
      properties:
        lease_ms: {type: [integer, 'null'], format: int64, minimum: 100, maximum: 43200000, x-omitempty: true}
        expires_ms: {type: [integer, 'null'], format: int64, minimum: 1, maximum: 3153600000000, x-omitempty: true}
        message_ttl_ms: {type: [integer, 'null'], format: int64, minimum: 0, maximum: 3153600000000, x-omitempty: true}
        max_length: {type: [integer, 'null'], format: int64, minimum: 0, x-omitempty: true}
        max_bytes: {type: [integer, 'null'], format: int64, minimum: 0, x-omitempty: true}
        overflow: {type: [string, 'null'], enum: [drop-head, reject-publish, null], x-go-type: Overflow, x-omitempty: true}
        max_deliveries: {type: [integer, 'null'], minimum: 1, maximum: 2147483647, x-omitempty: true}
        retry_backoff: {$ref: '#/components/schemas/RetryBackoffPatch'}
        dead_letter_exchange: {type: [string, 'null'], maxLength: 255, x-omitempty: true}
        dead_letter_routing_key: {type: [string, 'null'], maxLength: 255, x-omitempty: true}
        max_unacked_per_key: {type: [integer, 'null'], format: int64, minimum: 1, maximum: 2147483647, x-omitempty: true}
        paused: {type: [boolean, 'null'], x-omitempty: true}
        max_unacked: {type: [integer, 'null'], format: int64, minimum: 1, maximum: 2147483647, x-omitempty: true}
        rate_limit: {$ref: '#/components/schemas/RateLimitPatch'}
        retain_ms: {type: [integer, 'null'], format: int64, minimum: 1, maximum: 3153600000000, x-omitempty: true}
      examples:
        - {max_length: 100000, message_ttl_ms: null}
    Counts:
      description: How many messages are in each state.
      type: object
      required: [ready, blocked, unacked, delayed, dead, done]
      properties:
        ready: {type: integer, format: int64}
        blocked: {type: integer, format: int64}
        unacked: {type: integer, format: int64}
        delayed: {type: integer, format: int64}
        dead: {type: integer, format: int64}
        done: {type: integer, format: int64}
      examples:
        - {ready: 12, blocked: 0, unacked: 3, delayed: 0, dead: 1, done: 0}
    Discarded:
      description: >-
        How many messages have left a queue without an ack, by reason. Dead letters are counted apart.
      type: object
      required: [rejected, expired, maxlen, purged, deleted, moved]
      properties:
        rejected: {description: Rejected with `requeue` false., type: integer, format: int64}
        expired: {description: Past their TTL., type: integer, format: int64}
        maxlen: {description: Dropped to keep the queue within its limits., type: integer, format: int64}
        purged: {description: Removed by a purge., type: integer, format: int64}
        deleted: {description: Removed by `messages/delete`., type: integer, format: int64}
        moved:
          description: Taken by a move or a redrive. Each counts as published again where it arrives.
          type: integer
          format: int64
    Queue:
      description: A queue and its counts. `DeclareQueueRequest` explains its settings.
      type: object
      required: [name, durable, exclusive, auto_delete, single_active_consumer, lease_ms, overflow, max_unacked_per_key,
        paused, counts, consumers, published_total, delivered_total, acked_total, discarded_total, dead_lettered_total,
        created_at]
      properties:
        name: {$ref: '#/components/schemas/Name'}
        durable: {type: boolean}
        exclusive: {type: boolean}
        auto_delete: {type: boolean}
        single_active_consumer: {type: boolean}
        max_priority: {type: integer}
        lease_ms: {type: integer, format: int64}
        expires_ms: {type: integer, format: int64}
        message_ttl_ms: {type: integer, format: int64}
        max_length: {type: integer, format: int64}
        max_bytes: {type: integer, format: int64}
        overflow:
          description: What it does when full.
          type: string
          anyOf: [{$ref: '#/components/schemas/Overflow'}, {type: string}]
          x-go-type: Overflow
        max_deliveries: {type: integer}
        retry_backoff: {$ref: '#/components/schemas/RetryBackoff'}
        dead_letter_exchange: {type: string}
        dead_letter_routing_key: {type: string}
        max_unacked_per_key: {type: integer, format: int64}
        paused: {type: boolean}
        max_unacked: {type: integer, format: int64}
        rate_limit: {$ref: '#/components/schemas/RateLimit'}
        retain_ms: {type: integer, format: int64}
        held_by:
          description: Why it is holding back. Absent if it is not, or if it is not paused and no message is ready.
          type: string
          anyOf: [{$ref: '#/components/schemas/HeldBy'}, {type: string}]
          x-go-type: HeldBy
        counts: {$ref: '#/components/schemas/Counts'}
        consumers:
          description: How many consumers are subscribed.
          type: integer
          format: int64
        oldest_ready_age_ms:
          description: How long the oldest ready or blocked message has waited. Absent when there is none.
          type: integer
          format: int64
        published_total:
          description: How many messages it has taken since it was created.
          type: integer
          format: int64
        delivered_total:
          description: How many deliveries it has made since it was created.
          type: integer
          format: int64
        acked_total:
          description: How many of its messages have been acked.
          type: integer
          format: int64
        discarded_total: {$ref: '#/components/schemas/Discarded'}
        dead_lettered_total:
          description: How many of its messages have gone on to other queues through its dead-letter exchange.
          type: integer
          format: int64
        created_at: {type: string, format: date-time}
        ignored:
          description: >-
            Only in the answer to `PUT`, and always there. The stated settings that differ from the queue's and were
            not applied.
          type: array
          items: {type: string}
    QueueList:
      description: One page of queues.
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Queue'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
    KeyLine:
      description: The messages of a queue that have one ordering key, apart from those that are not yet due or are parked.
      type: object
      required: [ordering_key, length, blocked]
      properties:
        ordering_key: {$ref: '#/components/schemas/OrderingKey'}
        length:
          description: How many there are.
          type: integer
          format: int64
        blocked:
          description: How many of them wait behind the others, which are ready, unacked or waiting for a retry.
          type: integer
          format: int64
    KeyLineList:
      description: A queue's longest lines.
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/KeyLine'}}
    PurgeState:
      description: A state whose messages can be purged.
      type: string
      enum: [ready, blocked, delayed, dead, done]
    PurgeRequest:
      description: Which messages to discard.
      type: object
      additionalProperties: false
      properties:
        states:
          description: The states to empty. `ready`, `blocked` and `delayed` by default.
          type: array
          items: {$ref: '#/components/schemas/PurgeState'}
      examples:
        - {states: [dead]}
    PurgeResult:
      description: The outcome of a purge.
      type: object
      required: [purged]
      properties:
        purged: {type: integer, format: int64}

    # Messages

    Handle:
      description: >-
        Names one copy of a message in one queue, through all its changes of state. A `message_id` may repeat, and this
        does not. Treat it as opaque.
      type: string
    Outcome:
      description: How a message left its queue. One that was dead-lettered has the reason of its death.
      type: string
      enum: [acked, rejected, expired, maxlen, delivery_limit, deleted, purged, moved]
    MessageFilter:
      description: Selects the messages that meet every field. An empty list matches nothing.
      type: object
      additionalProperties: false
      properties:
        states:
          description: >-
            Only messages in these states. By default an action takes all that it applies to, but a delete or a move
            takes `done` ones only if this names them, or the filter has `outcome`, `finished_after` or `finished_before`.
          type: array
          items: {$ref: '#/components/schemas/MessageState'}
        handles:
          description: Only these messages.
          type: array
          items: {$ref: '#/components/schemas/Handle'}
          maxItems: 1000
        message_id:
          description: Only messages with this id.
          type: string
        ordering_key:
          description: Only messages with this ordering key.
          type: string
        routing_key:
          description: Only messages with this routing key.
          type: string
        type:
          description: Only messages of this type.
          type: string
        correlation_id:
          description: Only messages with this correlation id.
          type: string
        header:
          description: Only messages with this header, given as `name:value`. A value that is not a string is written as JSON.
          type: string
        contains:
          description: Only messages whose payload holds this text. Case matters.
          type: string
        error_contains:
          description: Only messages whose `last_error` holds this text. Case matters.
          type: string
        published_after:
          description: Only messages published after this time.
          type: string
          format: date-time
        published_before:
          description: Only messages published before this time.
          type: string
          format: date-time
        outcome:
          description: Only `done` messages that left in this way.
          $ref: '#/components/schemas/Outcome'
        finished_after:
          description: Only `done` messages that left after this time.
          type: string
          format: date-time
        finished_before:
          description: Only `done` messages that left before this time.
          type: string
          format: date-time
    MaxMessages:
      description: The most messages to act on, counted across the requests of one action. All by default.
      type: integer
      minimum: 1
    DryRun:
      description: Change nothing, and answer with the counts that the action would have now. False by default.
      type: boolean
    ActionCursor:
      description: The `next_cursor` of the answer before, to go on with the same action.
      type: string
    ActionNextCursor:
      description: Present if the action has more to do. Send the same request again, with this as its `cursor`.
      type: string
    Skipped:
      description: >-
        How many stayed as they were, because they are unacked, their target is full or gone, or they are behind one
        with their ordering key whose target was.
      type: integer
      format: int64
    DeleteMessagesRequest:
      description: Which messages to delete. The filter needs at least one field.
      type: object
      additionalProperties: false
      required: [filter]
      properties:
        filter: {$ref: '#/components/schemas/MessageFilter'}
        max_messages: {$ref: '#/components/schemas/MaxMessages'}
        dry_run: {$ref: '#/components/schemas/DryRun'}
        cursor: {$ref: '#/components/schemas/ActionCursor'}
      examples:
        - {filter: {message_id: order-4711}}
    DeleteMessagesAnswer:
      x-go-name: DeleteMessagesResult
      description: The outcome of a delete.
      type: object
      required: [deleted, skipped]
      properties:
        deleted: {type: integer, format: int64}
        skipped: {$ref: '#/components/schemas/Skipped'}
        next_cursor: {$ref: '#/components/schemas/ActionNextCursor'}
    MoveMessagesRequest:
      description: Which messages to move, and where. The filter needs at least one field.
      type: object
      additionalProperties: false
      required: [destination, filter]
      properties:
        destination:
          description: Another queue of the same vhost.
          $ref: '#/components/schemas/Name'
        filter: {$ref: '#/components/schemas/MessageFilter'}
        max_messages: {$ref: '#/components/schemas/MaxMessages'}
        dry_run: {$ref: '#/components/schemas/DryRun'}
        cursor: {$ref: '#/components/schemas/ActionCursor'}
      examples:
        - {destination: slow-jobs, filter: {header: 'tenant:acme'}}
    MoveMessagesAnswer:
      x-go-name: MoveMessagesResult
      description: The outcome of a move.
      type: object
      required: [moved, skipped]
      properties:
        moved: {type: integer, format: int64}
        skipped: {$ref: '#/components/schemas/Skipped'}
        next_cursor: {$ref: '#/components/schemas/ActionNextCursor'}
    RescheduleMessagesRequest:
      description: Which delayed messages get a new time, which is exactly one of `delay_ms` and `deliver_at`.
      type: object
      additionalProperties: false
      properties:
        delay_ms: {$ref: '#/components/schemas/DelayMs'}
        deliver_at: {$ref: '#/components/schemas/DeliverAt'}
        filter: {$ref: '#/components/schemas/MessageFilter'}
        max_messages: {$ref: '#/components/schemas/MaxMessages'}
        dry_run: {$ref: '#/components/schemas/DryRun'}
        cursor: {$ref: '#/components/schemas/ActionCursor'}
      examples:
        - {delay_ms: 0, filter: {message_id: order-4711}}
    RescheduleMessagesAnswer:
      x-go-name: RescheduleMessagesResult
      description: The outcome of a reschedule.
      type: object
      required: [rescheduled, skipped]
      properties:
        rescheduled: {type: integer, format: int64}
        skipped: {$ref: '#/components/schemas/Skipped'}
        next_cursor: {$ref: '#/components/schemas/ActionNextCursor'}
    ReplayMessagesRequest:
      description: Which retained messages to deliver again.
      type: object
      additionalProperties: false
      properties:
        destination:
          description: The queue that gets the copies. This one by default.
          $ref: '#/components/schemas/Name'
        filter: {$ref: '#/components/schemas/MessageFilter'}
        max_messages: {$ref: '#/components/schemas/MaxMessages'}
        dry_run: {$ref: '#/components/schemas/DryRun'}
        cursor: {$ref: '#/components/schemas/ActionCursor'}
      examples:
        - {filter: {finished_after: '2026-01-15T09:00:00Z'}}
    ReplayMessagesAnswer:
      x-go-name: ReplayMessagesResult
      description: The outcome of a replay.
      type: object
      required: [replayed, skipped]
      properties:
        replayed: {type: integer, format: int64}
        skipped: {$ref: '#/components/schemas/Skipped'}
        next_cursor: {$ref: '#/components/schemas/ActionNextCursor'}
    RedriveState:
      description: >-
        Which messages a redrive takes. `dead` means those parked in this queue, and `ready` the dead letters that
        were routed to it, blocked ones included.
      type: string
      enum: [dead, ready]
    RedriveRequest:
      description: Which messages to redrive.
      type: object
      additionalProperties: false
      properties:
        state:
          description: Which messages to take. By default it is those in the filter's `states`, or else `dead`.
          $ref: '#/components/schemas/RedriveState'
        message_ids:
          description: Only the messages with these ids. Any by default.
          type: array
          items: {type: string}
          maxItems: 1000
        filter: {$ref: '#/components/schemas/MessageFilter'}
        max_messages: {$ref: '#/components/schemas/MaxMessages'}
        dry_run: {$ref: '#/components/schemas/DryRun'}
        cursor: {$ref: '#/components/schemas/ActionCursor'}
      examples:
        - {max_messages: 100}
    RedriveAnswer:
      x-go-name: RedriveResult
      description: The outcome of a redrive.
      type: object
      required: [moved, skipped]
      properties:
        moved: {type: integer, format: int64}
        skipped: {$ref: '#/components/schemas/Skipped'}
        next_cursor: {$ref: '#/components/schemas/ActionNextCursor'}
    KeptPublish:
      description: A message that was published from SQL, and has been refused.
      type: object
      required: [id, role, exchange, routing_key, message_id, published_at, retry_at]
      properties:
        id:
          description: Names it in a discard.
          type: string
        role:
          description: The PostgreSQL role that published it.
          type: string
        exchange: {type: string}
        routing_key: {$ref: '#/components/schemas/RoutingKey'}
        ordering_key: {$ref: '#/components/schemas/OrderingKey'}
        message_id: {$ref: '#/components/schemas/MessageID'}
        payload: {$ref: '#/components/schemas/Payload'}
        payload_base64: {$ref: '#/components/schemas/PayloadBase64'}
        published_at: {type: string, format: date-time}
        retry_at:
          description: When it is tried again.
          type: string
          format: date-time
        last_error:
          description: Why it was last refused.
          type: string
    KeptPublishList:
      description: One page of kept publishes.
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/KeptPublish'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
    DiscardKeptRequest:
      description: Which kept publishes to discard.
      type: object
      additionalProperties: false
      required: [ids]
      properties:
        ids: {type: array, items: {type: string}, maxItems: 1000}
      examples:
        - {ids: ['17']}
    DiscardKeptResult:
      description: The outcome of a discard.
      type: object
      required: [discarded]
      properties:
        discarded:
          description: How many were still being kept, and are now gone.
          type: integer
          format: int64

    # Schedules

    Cron:
      description: >-
        Five fields, for the minute, hour, day of the month, month and day of the week, or one of `@hourly`, `@daily`,
        `@weekly`, `@monthly` and `@yearly`. A schedule has either this or `every_ms`.
      type: string
      maxLength: 255
    Timezone:
      description: The IANA time zone of `cron`, such as `Europe/Berlin`. `UTC` by default.
      type: string
      maxLength: 255
    EveryMs:
      description: The time between ticks. The first comes this long after it is set.
      type: integer
      format: int64
      minimum: 1000
      maximum: 31536000000
    ScheduleMessageRequest:
      description: >-
        What each tick publishes, with exactly one of `payload` and `payload_base64`. It may take 1 MiB as JSON. The
        header `x-scheduled-at` is added, with the time of the tick.
      type: object
      additionalProperties: false
      properties:
        routing_key: {$ref: '#/components/schemas/RoutingKey'}
        ordering_key: {$ref: '#/components/schemas/OrderingKey'}
        payload: {$ref: '#/components/schemas/Payload'}
        payload_base64: {$ref: '#/components/schemas/PayloadBase64'}
        headers: {$ref: '#/components/schemas/MessageHeaders'}
        message_id: {$ref: '#/components/schemas/MessageID'}
        content_type: {$ref: '#/components/schemas/ContentType'}
        content_encoding: {$ref: '#/components/schemas/ContentEncoding'}
        correlation_id: {$ref: '#/components/schemas/CorrelationID'}
        reply_to: {$ref: '#/components/schemas/ReplyTo'}
        type: {$ref: '#/components/schemas/MessageType'}
        app_id: {$ref: '#/components/schemas/AppID'}
        priority: {$ref: '#/components/schemas/Priority'}
        persistent: {$ref: '#/components/schemas/Persistent'}
        mandatory: {$ref: '#/components/schemas/Mandatory'}
        ttl_ms: {$ref: '#/components/schemas/TTLMs'}
        delay_ms: {$ref: '#/components/schemas/DelayMs'}
    ScheduleMessage:
      description: What each tick publishes.
      type: object
      properties:
        routing_key: {$ref: '#/components/schemas/RoutingKey'}
        ordering_key: {$ref: '#/components/schemas/OrderingKey'}
        payload: {$ref: '#/components/schemas/Payload'}
        payload_base64: {$ref: '#/components/schemas/PayloadBase64'}
        headers: {$ref: '#/components/schemas/MessageHeaders'}
        message_id: {$ref: '#/components/schemas/MessageID'}
        content_type: {$ref: '#/components/schemas/ContentType'}
        content_encoding: {$ref: '#/components/schemas/ContentEncoding'}
        correlation_id: {$ref: '#/components/schemas/CorrelationID'}
        reply_to: {$ref: '#/components/schemas/ReplyTo'}
        type: {$ref: '#/components/schemas/MessageType'}
        app_id: {$ref: '#/components/schemas/AppID'}
        priority: {$ref: '#/components/schemas/Priority'}
        persistent: {$ref: '#/components/schemas/Persistent'}
        mandatory: {$ref: '#/components/schemas/Mandatory'}
        ttl_ms: {$ref: '#/components/schemas/TTLMs'}
        delay_ms: {$ref: '#/components/schemas/DelayMs'}
    SetScheduleRequest:
      description: A schedule, with exactly one of `cron` and `every_ms`.
      type: object
      additionalProperties: false
      required: [exchange, message]
      properties:
        cron: {$ref: '#/components/schemas/Cron'}
        timezone: {$ref: '#/components/schemas/Timezone'}
        every_ms: {$ref: '#/components/schemas/EveryMs'}
        exchange:
          description: Where the message is published. `amq.default` leads to the queue that its routing key names.
          type: string
        message: {$ref: '#/components/schemas/ScheduleMessageRequest'}
        paused:
          description: Whether a new schedule starts paused. False by default. Only `PATCH` changes it later.
          type: boolean
      examples:
        - {cron: 30 2 * * *, timezone: Europe/Berlin, exchange: amq.default, message: {routing_key: jobs, payload: report}}
    UpdateScheduleRequest:
      description: >-
        The fields to change. An absent field is kept, and `null` clears it. Setting one of `cron` and `every_ms` clears
        the other.
      type: object
      additionalProperties: false
      properties:
        cron: {type: [string, 'null'], maxLength: 255, x-omitempty: true}
        timezone: {type: [string, 'null'], maxLength: 255, x-omitempty: true}
        every_ms: {type: [integer, 'null'], format: int64, minimum: 1000, maximum: 31536000000, x-omitempty: true}
        exchange: {type: string}
        message:
          description: >-
            Fields of a `ScheduleMessageRequest`. Each replaces that field of the message as a whole, and `null` clears
            any but `payload`.
          type: object
          additionalProperties: true
          x-go-type: json.RawMessage
          x-go-type-skip-optional-pointer: true
        paused:
          description: The ticks that fall while it is paused are never published.
          type: [boolean, 'null']
          x-omitempty: true
      examples:
        - {paused: true}
    Schedule:
      description: A message, and the timetable by which it is published.
      type: object
      required: [name, exchange, message, paused, owner, next_at, upcoming, created_at]
      properties:
        name: {$ref: '#/components/schemas/Name'}
        cron: {$ref: '#/components/schemas/Cron'}
        timezone: {$ref: '#/components/schemas/Timezone'}
        every_ms: {$ref: '#/components/schemas/EveryMs'}
        exchange: {type: string}
        message: {$ref: '#/components/schemas/ScheduleMessage'}
        paused: {type: boolean}
        owner:
          description: Who last set `exchange` or `message`. Ticks are refused while they lack the right to publish it.
          type: string
        next_at:
          description: The next tick. It is in the past while that tick is being refused.
          type: string
          format: date-time
        upcoming:
          description: The next five ticks, beginning with `next_at`.
          type: array
          items: {type: string, format: date-time}
        last_at:
          description: When it last published, by a tick or a run.
          type: string
          format: date-time
        last_error:
          description: Why the tick at `next_at` was refused. It is tried again, at least every 30 seconds.
          type: string
        created_at: {type: string, format: date-time}
    ScheduleList:
      description: One page of schedules.
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Schedule'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}

    # Bindings

    DestinationType:
      description: What a binding leads to.
      type: string
      enum: [queue, exchange]
    BindingArguments:
      description: >-
        For a headers exchange, the headers to match; a `null` value matches any. `x-match` is `all` (the default),
        `any`, `all-with-x` or `any-with-x`.
      type: object
      additionalProperties: true
      x-go-type: json.RawMessage
      x-go-type-skip-optional-pointer: true
    BindRequest:
      description: A binding to create.
      type: object
      additionalProperties: false
      required: [source, destination]
      properties:
        source:
          description: The exchange to route from.
          $ref: '#/components/schemas/Name'
        destination:
          description: The queue or exchange to route to.
          $ref: '#/components/schemas/Name'
        destination_type:
          description: What `destination` names. `queue` by default.
          $ref: '#/components/schemas/DestinationType'
        routing_key:
          description: >-
            The key to match, empty by default. For a topic exchange it is a pattern, in which `*` is one word and `#`
            is any number of words.
          $ref: '#/components/schemas/RoutingKey'
        arguments: {$ref: '#/components/schemas/BindingArguments'}
      examples:
        - {source: orders, destination: jobs, routing_key: 'order.*'}
    Binding:
      description: A rule that routes from an exchange to a queue or another exchange.
      type: object
      required: [id, source, destination, destination_type, routing_key, arguments]
      properties:
        id:
          description: Depends only on the other five fields.
          type: string
        source: {$ref: '#/components/schemas/Name'}
        destination: {$ref: '#/components/schemas/Name'}
        destination_type:
          description: What `destination` names.
          type: string
          anyOf: [{$ref: '#/components/schemas/DestinationType'}, {type: string}]
          x-go-type: DestinationType
        routing_key: {$ref: '#/components/schemas/RoutingKey'}
        arguments: {$ref: '#/components/schemas/BindingArguments'}
    BindingList:
      description: One page of bindings.
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Binding'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}

    # Publishing

    PublishRequest:
      description: A message to publish, with exactly one of `payload` and `payload_base64`.
      type: object
      additionalProperties: false
      properties:
        routing_key: {$ref: '#/components/schemas/RoutingKey'}
        ordering_key: {$ref: '#/components/schemas/OrderingKey'}
        payload: {$ref: '#/components/schemas/Payload'}
        payload_base64: {$ref: '#/components/schemas/PayloadBase64'}
        headers: {$ref: '#/components/schemas/MessageHeaders'}
        message_id: {$ref: '#/components/schemas/MessageID'}
        content_type: {$ref: '#/components/schemas/ContentType'}
        content_encoding: {$ref: '#/components/schemas/ContentEncoding'}
        correlation_id: {$ref: '#/components/schemas/CorrelationID'}
        reply_to: {$ref: '#/components/schemas/ReplyTo'}
        type: {$ref: '#/components/schemas/MessageType'}
        app_id: {$ref: '#/components/schemas/AppID'}
        priority: {$ref: '#/components/schemas/Priority'}
        persistent: {$ref: '#/components/schemas/Persistent'}
        mandatory: {$ref: '#/components/schemas/Mandatory'}
        ttl_ms: {$ref: '#/components/schemas/TTLMs'}
        delay_ms: {$ref: '#/components/schemas/DelayMs'}
        deliver_at: {$ref: '#/components/schemas/DeliverAt'}
        dedup_key: {$ref: '#/components/schemas/DedupKey'}
        dedup_window_ms: {$ref: '#/components/schemas/DedupWindowMs'}
      examples:
        - {routing_key: jobs, payload: {resize: 42}}
    PublishAnswer:
      x-go-name: PublishResult
      description: The confirm of one message.
      type: object
      required: [message_id, queue_count, duplicate]
      properties:
        message_id:
          description: The message's id or, for a duplicate, the first one's.
          type: string
        queue_count:
          description: How many queues took the message. For a duplicate, how many took the first.
          type: integer
          format: int64
        duplicate:
          description: Its `dedup_key` was seen before, so nothing was stored.
          type: boolean
        sequence:
          description: On a channel with `confirm`, its number. They run from 1, in commit order, with no gap.
          type: integer
          format: int64
      examples:
        - {message_id: order-7, queue_count: 1, duplicate: false}
    PublishBatchRequest:
      description: Messages to publish together.
      type: object
      additionalProperties: false
      required: [messages]
      properties:
        messages:
          description: The messages, in order.
          type: array
          items: {$ref: '#/components/schemas/PublishRequest'}
          minItems: 1
          maxItems: 1000
        dedup_window_ms:
          description: How long the `Idempotency-Key` header is remembered. A day by default.
          $ref: '#/components/schemas/DedupWindowMs'
      examples:
        - messages:
            - {routing_key: jobs, payload: {resize: 42}}
            - {routing_key: jobs, payload: {resize: 43}}
    PublishBatchAnswer:
      x-go-name: PublishBatchResult
      description: The confirms of a batch.
      type: object
      required: [results]
      properties:
        results:
          description: One for each message, in the same order.
          type: array
          items: {$ref: '#/components/schemas/PublishAnswer'}
    CallRequest:
      description: A message that expects a reply, with exactly one of `payload` and `payload_base64`.
      type: object
      additionalProperties: false
      properties:
        routing_key: {$ref: '#/components/schemas/RoutingKey'}
        ordering_key: {$ref: '#/components/schemas/OrderingKey'}
        payload: {$ref: '#/components/schemas/Payload'}
        payload_base64: {$ref: '#/components/schemas/PayloadBase64'}
        headers: {$ref: '#/components/schemas/MessageHeaders'}
        message_id: {$ref: '#/components/schemas/MessageID'}
        content_type: {$ref: '#/components/schemas/ContentType'}
        content_encoding: {$ref: '#/components/schemas/ContentEncoding'}
        correlation_id:
          description: Ties the reply to this request. Generated if absent.
          $ref: '#/components/schemas/CorrelationID'
        reply_to:
          description: Leave it out. A call sets it to its reply queue.
          $ref: '#/components/schemas/ReplyTo'
        type: {$ref: '#/components/schemas/MessageType'}
        app_id: {$ref: '#/components/schemas/AppID'}
        priority: {$ref: '#/components/schemas/Priority'}
        persistent: {$ref: '#/components/schemas/Persistent'}
        mandatory:
          description: Leave it out. A call is always mandatory.
          $ref: '#/components/schemas/Mandatory'
        ttl_ms: {$ref: '#/components/schemas/TTLMs'}
        delay_ms: {$ref: '#/components/schemas/DelayMs'}
        deliver_at: {$ref: '#/components/schemas/DeliverAt'}
        dedup_key: {$ref: '#/components/schemas/DedupKey'}
        dedup_window_ms: {$ref: '#/components/schemas/DedupWindowMs'}
        wait_ms:
          description: How long to wait for the reply. 20 seconds by default.
          $ref: '#/components/schemas/WaitMs'
      examples:
        - {routing_key: jobs, payload: {resize: 42}, wait_ms: 5000}
    CallAnswer:
      x-go-name: CallResult
      description: A call that was answered.
      type: object
      required: [reply]
      properties:
        reply: {$ref: '#/components/schemas/Delivery'}
    CallPending:
      description: A call that was published but not yet answered.
      type: object
      required: [reply_queue, correlation_id, message_id]
      properties:
        reply_queue:
          description: The queue to get the reply from.
          type: string
        correlation_id: {$ref: '#/components/schemas/CorrelationID'}
        message_id: {$ref: '#/components/schemas/MessageID'}

    # Receiving

    SenderTime:
      description: The `timestamp` that an AMQP publisher gave.
      type: string
      format: date-time
    SenderID:
      description: The `user_id` that an AMQP publisher gave, which was checked to be its login.
      type: string
    DeathReason:
      description: Why a message died.
      type: string
      enum: [rejected, expired, maxlen, delivery_limit]
    ParkCause:
      description: >-
        Why a dead letter could not go on through its dead-letter exchange. The exchange does not exist
        (`exchange_missing`), leads to no queue (`unroutable`), leads only to queues where the message has died (`cycle`),
        leads to a queue with no room for it (`refused`), or would copy it too often (`too_many_copies`).
      type: string
      enum: [exchange_missing, unroutable, cycle, refused, too_many_copies]
    Death:
      description: A message's deaths in one queue for one reason.
      type: object
      required: [queue, reason, count, time, exchange, routing_key]
      properties:
        queue: {type: string}
        reason:
          description: Why it died.
          type: string
          anyOf: [{$ref: '#/components/schemas/DeathReason'}, {type: string}]
          x-go-type: DeathReason
        count:
          description: How many times.
          type: integer
          format: int64
        time: {type: string, format: date-time}
        exchange:
          description: The exchange it had been published to.
          type: string
        routing_key:
          description: The routing key it had.
          type: string
        ttl_ms:
          description: The `ttl_ms` it had, if any.
          type: integer
          format: int64
        parked_because:
          description: Present if the queue has a dead-letter exchange, and the message was parked all the same.
          type: string
          anyOf: [{$ref: '#/components/schemas/ParkCause'}, {type: string}]
          x-go-type: ParkCause
        redriven:
          description: The message has been redriven since, so this death is not part of a cycle. Absent if not.
          type: boolean
    Delivery:
      description: A message handed to a consumer. Its payload is in the form it was published in.
      type: object
      required: [delivery_tag, message_id, exchange, routing_key, persistent, published_at, redelivered,
        delivery_count, deaths]
      properties:
        delivery_tag:
          description: >-
            Settles this delivery. It is opaque, and good until the delivery is settled or taken back, at most a
            second after `lease_expires_at`.
          type: string
        handle: {$ref: '#/components/schemas/Handle'}
        message_id: {$ref: '#/components/schemas/MessageID'}
        exchange:
          description: The exchange it was published or dead-lettered to.
          type: string
        routing_key: {$ref: '#/components/schemas/RoutingKey'}
        ordering_key: {$ref: '#/components/schemas/OrderingKey'}
        payload: {$ref: '#/components/schemas/Payload'}
        payload_base64: {$ref: '#/components/schemas/PayloadBase64'}
        headers: {$ref: '#/components/schemas/MessageHeaders'}
        content_type: {$ref: '#/components/schemas/ContentType'}
        content_encoding: {$ref: '#/components/schemas/ContentEncoding'}
        correlation_id: {$ref: '#/components/schemas/CorrelationID'}
        reply_to: {$ref: '#/components/schemas/ReplyTo'}
        type: {$ref: '#/components/schemas/MessageType'}
        app_id: {$ref: '#/components/schemas/AppID'}
        timestamp: {$ref: '#/components/schemas/SenderTime'}
        user_id: {$ref: '#/components/schemas/SenderID'}
        priority: {$ref: '#/components/schemas/Priority'}
        persistent: {$ref: '#/components/schemas/Persistent'}
        ttl_ms: {$ref: '#/components/schemas/TTLMs'}
        published_at: {type: string, format: date-time}
        redelivered:
          description: It may have been delivered before.
          type: boolean
        delivery_count:
          description: How many times it has been delivered, from 1.
          type: integer
          format: int64
        lease_expires_at:
          description: When the lease ends. Absent if the delivery is already acked.
          type: string
          format: date-time
        last_error:
          description: The `reason` of the last reject.
          type: string
        deaths:
          description: Where and why it was dead-lettered, newest first.
          type: array
          items: {$ref: '#/components/schemas/Death'}
      examples:
        - delivery_tag: AAAAAAAAACo3q0Zr9xT1
          message_id: order-7
          exchange: amq.default
          routing_key: jobs
          payload: {resize: 42}
          persistent: true
          published_at: '2026-03-01T12:00:00Z'
          redelivered: false
          delivery_count: 1
          lease_expires_at: '2026-03-01T12:00:31Z'
          deaths: []
    PayloadForm:
      description: >-
        How a payload is stored. `json` is the bytes of `payload` as they stand in the answer, with any space around
        them. `text` is the UTF-8 of the string in `payload`, and `binary` is what `payload_base64` encodes.
      type: string
      enum: [json, text, binary]
    Message:
      description: A message as it lies in a queue. It has no tag, so it cannot be settled.
      type: object
      required: [handle, state, message_id, exchange, routing_key, payload_form, persistent, published_at, redelivered,
        delivery_count, deaths]
      properties:
        handle: {$ref: '#/components/schemas/Handle'}
        state:
          description: Where it is in its life.
          type: string
          anyOf: [{$ref: '#/components/schemas/MessageState'}, {type: string}]
          x-go-type: MessageState
        message_id: {$ref: '#/components/schemas/MessageID'}
        exchange:
          description: The exchange it was published or dead-lettered to.
          type: string
        routing_key: {$ref: '#/components/schemas/RoutingKey'}
        ordering_key: {$ref: '#/components/schemas/OrderingKey'}
        payload: {$ref: '#/components/schemas/Payload'}
        payload_base64: {$ref: '#/components/schemas/PayloadBase64'}
        headers: {$ref: '#/components/schemas/MessageHeaders'}
        content_type: {$ref: '#/components/schemas/ContentType'}
        content_encoding: {$ref: '#/components/schemas/ContentEncoding'}
        correlation_id: {$ref: '#/components/schemas/CorrelationID'}
        reply_to: {$ref: '#/components/schemas/ReplyTo'}
        type: {$ref: '#/components/schemas/MessageType'}
        app_id: {$ref: '#/components/schemas/AppID'}
        timestamp: {$ref: '#/components/schemas/SenderTime'}
        user_id: {$ref: '#/components/schemas/SenderID'}
        priority: {$ref: '#/components/schemas/Priority'}
        persistent: {$ref: '#/components/schemas/Persistent'}
        ttl_ms: {$ref: '#/components/schemas/TTLMs'}
        published_at: {type: string, format: date-time}
        redelivered:
          description: It may have been delivered before.
          type: boolean
        delivery_count:
          description: How many times it has been delivered.
          type: integer
          format: int64
        lease_expires_at:
          description: When an unacked message is taken back. Absent if an AMQP client holds it, since that lease has no end.
          type: string
          format: date-time
        payload_form:
          description: How its payload is stored.
          type: string
          anyOf: [{$ref: '#/components/schemas/PayloadForm'}, {type: string}]
          x-go-type: PayloadForm
        ready_at:
          description: When a delayed message becomes ready.
          type: string
          format: date-time
        dead_reason:
          description: Why a dead message died.
          type: string
          anyOf: [{$ref: '#/components/schemas/DeathReason'}, {type: string}]
          x-go-type: DeathReason
        outcome:
          description: How a `done` message left.
          type: string
          anyOf: [{$ref: '#/components/schemas/Outcome'}, {type: string}]
          x-go-type: Outcome
        finished_at:
          description: When a `done` message left.
          type: string
          format: date-time
        last_error:
          description: The `reason` of the last reject.
          type: string
        deaths:
          description: Where and why it was dead-lettered, newest first.
          type: array
          items: {$ref: '#/components/schemas/Death'}
    MessageList:
      description: One page of messages.
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Message'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
    GetRequest:
      description: What to get, and what to ack first.
      type: object
      additionalProperties: false
      properties:
        max_messages:
          description: The most messages to take. 1 by default.
          type: integer
          minimum: 1
          maximum: 1000
        wait_ms:
          description: How long to wait for the first message. 0 by default.
          $ref: '#/components/schemas/WaitMs'
        lease_ms:
          description: How long each delivery may stay unacked. The queue's `lease_ms` by default.
          $ref: '#/components/schemas/LeaseMs'
        auto_ack: {$ref: '#/components/schemas/AutoAck'}
        ack:
          description: Delivery tags to ack before waiting, which saves a request.
          type: array
          items: {type: string}
          maxItems: 1000
      examples:
        - {max_messages: 10, wait_ms: 20000, lease_ms: 300000}
    GetResult:
      description: The outcome of a get.
      type: object
      required: [deliveries, acked, lost]
      properties:
        deliveries: {type: array, items: {$ref: '#/components/schemas/Delivery'}}
        acked:
          description: How many tags in `ack` were acked.
          type: integer
          format: int64
        lost:
          description: The tags in `ack` that held no lease.
          type: array
          items: {type: string}
    AckRequest:
      description: Deliveries whose work is done.
      type: object
      additionalProperties: false
      required: [delivery_tags]
      properties:
        delivery_tags: {$ref: '#/components/schemas/DeliveryTags'}
      examples:
        - {delivery_tags: [AAAAAAAAACo3q0Zr9xT1]}
    AckAnswer:
      x-go-name: AckResult
      description: The outcome of an ack.
      type: object
      required: [acked]
      properties:
        acked: {type: integer, format: int64}
    Requeue:
      description: >-
        Return the messages to the queue. True by default, unless `park` is true. If false, they are dead-lettered,
        or discarded if the queue has no dead-letter exchange.
      type: boolean
    Park:
      description: >-
        Give up on the messages, but keep them. They are dead-lettered, or parked as `dead` if the queue has no
        dead-letter exchange. False by default.
      type: boolean
    RejectReason:
      description: >-
        Why the work failed. The next delivery shows its first 4,096 bytes as `last_error`. Whatever is not valid
        Unicode becomes U+FFFD.
      type: string
    RejectRequest:
      description: Deliveries whose work failed.
      type: object
      additionalProperties: false
      required: [delivery_tags]
      properties:
        delivery_tags: {$ref: '#/components/schemas/DeliveryTags'}
        requeue: {$ref: '#/components/schemas/Requeue'}
        park: {$ref: '#/components/schemas/Park'}
        delay_ms:
          description: How long until they are ready again. The queue's `retry_backoff` by default.
          $ref: '#/components/schemas/DelayMs'
        reason: {$ref: '#/components/schemas/RejectReason'}
      examples:
        - {delivery_tags: [AAAAAAAAACo3q0Zr9xT1], delay_ms: 5000, reason: the image service timed out}
    RejectAnswer:
      x-go-name: RejectResult
      description: The outcome of a reject.
      type: object
      required: [rejected]
      properties:
        rejected: {type: integer, format: int64}
    ReleaseRequest:
      description: Deliveries whose work was not started.
      type: object
      additionalProperties: false
      required: [delivery_tags]
      properties:
        delivery_tags: {$ref: '#/components/schemas/DeliveryTags'}
        delay_ms:
          description: How long until they are ready again. Each keeps its place meanwhile. 0 by default.
          $ref: '#/components/schemas/DelayMs'
      examples:
        - {delivery_tags: [AAAAAAAAACo3q0Zr9xT1]}
    ReleaseAnswer:
      x-go-name: ReleaseResult
      description: The outcome of a release.
      type: object
      required: [released]
      properties:
        released: {type: integer, format: int64}
    ExtendRequest:
      description: Deliveries whose work needs more time.
      type: object
      additionalProperties: false
      required: [delivery_tags]
      properties:
        delivery_tags: {$ref: '#/components/schemas/DeliveryTags'}
        lease_ms:
          description: How long from now the leases last. The queue's `lease_ms` by default.
          $ref: '#/components/schemas/LeaseMs'
      examples:
        - {delivery_tags: [AAAAAAAAACo3q0Zr9xT1], lease_ms: 60000}
    ExtendAnswer:
      x-go-name: ExtendResult
      description: The outcome of an extend.
      type: object
      required: [lease_expires_at]
      properties:
        lease_expires_at:
          description: When the leases now end.
          type: string
          format: date-time

    # Consumers

    ConsumeRequest:
      description: A consumer's settings.
      type: object
      additionalProperties: false
      properties:
        prefetch:
          description: >-
            The most unacked deliveries it may hold. 1 by default. A lapsed delivery keeps its slot until the consumer
            tries to settle it.
          type: integer
          minimum: 1
          maximum: 1000
        auto_ack: {$ref: '#/components/schemas/AutoAck'}
        exclusive:
          description: Be the queue's only consumer, or get a 423. False by default.
          type: boolean
        lease_ms:
          description: How long each delivery may stay unacked. The queue's `lease_ms` by default.
          $ref: '#/components/schemas/LeaseMs'
      examples:
        - {prefetch: 10}
    StreamEvent:
      description: The data of an event of a stream. The event's name says which it is, and so does its `consumer_tag`, `delivery_tag` or `reason`.
      anyOf:
        - $ref: '#/components/schemas/ConsumerEvent'
        - $ref: '#/components/schemas/DeliveryEvent'
        - $ref: '#/components/schemas/CancelEvent'
      x-go-type: json.RawMessage
    ConsumerEvent:
      description: The data of the `consumer` event, which opens a stream.
      type: object
      required: [consumer_tag]
      properties:
        consumer_tag:
          description: Names this consumer, to list or unsubscribe it.
          type: string
    DeliveryEvent:
      description: The data of a `delivery` event.
      $ref: '#/components/schemas/Delivery'
    CancelReason:
      description: Why the server ended a stream. After `shutdown` or `unavailable`, subscribe again.
      type: string
      enum: [shutdown, unsubscribed, queue_deleted, channel_closed, access_refused, unavailable]
    CancelEvent:
      description: The data of the `cancel` event, with which the server ends a stream.
      type: object
      required: [reason]
      properties:
        reason:
          description: Why it ended.
          type: string
          anyOf: [{$ref: '#/components/schemas/CancelReason'}, {type: string}]
          x-go-type: CancelReason
    Consumer:
      description: A subscription to a queue.
      type: object
      required: [consumer_tag, queue, user, prefetch, auto_ack, exclusive, active, unacked, created_at]
      properties:
        consumer_tag: {type: string}
        queue: {type: string}
        user: {type: string}
        address:
          description: The IP address that it subscribed from.
          type: string
        user_agent:
          description: >-
            The first 255 bytes of its `User-Agent` header, if it sent one. Control characters and whatever is not valid
            Unicode become U+FFFD.
          type: string
        channel:
          description: The `id` of its channel, if it subscribed on one over HTTP.
          type: string
        connection:
          description: The `id` of its connection, if it subscribed over AMQP.
          type: string
        client_tag:
          description: The tag that its AMQP client knows it by.
          type: string
        prefetch:
          description: The most unacked deliveries that it may hold. For an AMQP consumer it can be 0, which is no limit.
          type: integer
        auto_ack: {type: boolean}
        exclusive: {type: boolean}
        active:
          description: False while it waits behind a single active consumer.
          type: boolean
        unacked:
          description: How many deliveries it holds.
          type: integer
          format: int64
        created_at: {type: string, format: date-time}
    ConsumerList:
      description: One page of consumers.
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Consumer'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}

    # Channels

    OpenChannelRequest:
      description: A channel's settings.
      type: object
      additionalProperties: false
      properties:
        prefetch:
          description: The most unacked deliveries that its gets may hold together. Unlimited by default.
          type: integer
          minimum: 1
          maximum: 2147483647
        confirm:
          description: Give every publish result a `sequence`. False by default.
          type: boolean
        timeout_ms:
          description: It closes after this long without a request. A minute by default.
          type: integer
          format: int64
          minimum: 1000
          maximum: 31536000000
      examples:
        - {prefetch: 50, confirm: true}
    Channel:
      description: State that separate requests share.
      type: object
      required: [id, user, confirm, timeout_ms, sequence, unacked, created_at, expires_at]
      properties:
        id:
          description: The unguessable value of the `Warren-Channel` header.
          type: string
        user: {type: string}
        prefetch:
          description: Absent when unlimited.
          type: integer
        confirm: {type: boolean}
        timeout_ms: {type: integer, format: int64}
        sequence:
          description: The number of the last confirmed message, or 0.
          type: integer
          format: int64
        unacked:
          description: How many deliveries it holds.
          type: integer
          format: int64
        created_at: {type: string, format: date-time}
        expires_at:
          description: When it closes unless it is renewed.
          type: string
          format: date-time
    ChannelList:
      description: One page of channels.
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Channel'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
    RecoverResult:
      description: The outcome of a recover.
      type: object
      required: [requeued]
      properties:
        requeued: {type: integer, format: int64}

    # Connections

    Connection:
      description: An AMQP client's connection to a vhost.
      type: object
      required: [id, user, address, tls, heartbeat_ms, consumers, unacked, created_at]
      properties:
        id: {type: string}
        user: {type: string}
        name:
          description: The `connection_name` that the client gave, if any.
          type: string
        address:
          description: The IP address that it comes from.
          type: string
        user_agent:
          description: The `product` and `version` that the client gave, if any.
          type: string
        tls: {type: boolean}
        heartbeat_ms:
          description: The agreed heartbeat, or 0 for none.
          type: integer
          format: int64
        consumers: {type: integer, format: int64}
        unacked:
          description: How many deliveries it holds.
          type: integer
          format: int64
        created_at: {type: string, format: date-time}
    ConnectionList:
      description: One page of connections.
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Connection'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}

    # Transactions

    TransactionPublish:
      description: A message and its exchange, with exactly one of `payload` and `payload_base64`.
      type: object
      additionalProperties: false
      required: [exchange]
      properties:
        exchange:
          description: The exchange to publish to.
          $ref: '#/components/schemas/Name'
        routing_key: {$ref: '#/components/schemas/RoutingKey'}
        ordering_key: {$ref: '#/components/schemas/OrderingKey'}
        payload: {$ref: '#/components/schemas/Payload'}
        payload_base64: {$ref: '#/components/schemas/PayloadBase64'}
        headers: {$ref: '#/components/schemas/MessageHeaders'}
        message_id: {$ref: '#/components/schemas/MessageID'}
        content_type: {$ref: '#/components/schemas/ContentType'}
        content_encoding: {$ref: '#/components/schemas/ContentEncoding'}
        correlation_id: {$ref: '#/components/schemas/CorrelationID'}
        reply_to: {$ref: '#/components/schemas/ReplyTo'}
        type: {$ref: '#/components/schemas/MessageType'}
        app_id: {$ref: '#/components/schemas/AppID'}
        priority: {$ref: '#/components/schemas/Priority'}
        persistent: {$ref: '#/components/schemas/Persistent'}
        mandatory: {$ref: '#/components/schemas/Mandatory'}
        ttl_ms: {$ref: '#/components/schemas/TTLMs'}
        delay_ms: {$ref: '#/components/schemas/DelayMs'}
        deliver_at: {$ref: '#/components/schemas/DeliverAt'}
        dedup_key: {$ref: '#/components/schemas/DedupKey'}
        dedup_window_ms: {$ref: '#/components/schemas/DedupWindowMs'}
    TransactionAck:
      description: Deliveries of one queue to ack.
      type: object
      additionalProperties: false
      required: [queue, delivery_tags]
      properties:
        queue:
          description: The queue that made the deliveries.
          $ref: '#/components/schemas/Name'
        delivery_tags: {$ref: '#/components/schemas/DeliveryTags'}
    TransactionReject:
      description: Deliveries of one queue to reject.
      type: object
      additionalProperties: false
      required: [queue, delivery_tags]
      properties:
        queue:
          description: The queue that made the deliveries.
          $ref: '#/components/schemas/Name'
        delivery_tags: {$ref: '#/components/schemas/DeliveryTags'}
        requeue: {$ref: '#/components/schemas/Requeue'}
        park: {$ref: '#/components/schemas/Park'}
        delay_ms:
          description: How long until they are ready again. The queue's `retry_backoff` by default.
          $ref: '#/components/schemas/DelayMs'
        reason: {$ref: '#/components/schemas/RejectReason'}
    TransactionRequest:
      description: The parts of a transaction.
      type: object
      additionalProperties: false
      properties:
        publish: {type: array, items: {$ref: '#/components/schemas/TransactionPublish'}, maxItems: 1000}
        ack: {type: array, items: {$ref: '#/components/schemas/TransactionAck'}, maxItems: 1000}
        reject: {type: array, items: {$ref: '#/components/schemas/TransactionReject'}, maxItems: 1000}
        dedup_window_ms:
          description: How long the `Idempotency-Key` header is remembered. A day by default.
          $ref: '#/components/schemas/DedupWindowMs'
      examples:
        - ack:
            - {queue: jobs, delivery_tags: [AAAAAAAAACo3q0Zr9xT1]}
          publish:
            - {exchange: amq.default, routing_key: jobs, payload: {upload: 42}}
    TransactionResult:
      description: The outcome of a transaction.
      type: object
      required: [results]
      properties:
        results:
          description: One for each message in `publish`, in the same order.
          type: array
          items: {$ref: '#/components/schemas/PublishAnswer'}

    # Access

    UserTags:
      description: >-
        The tag `administrator` has every right. The tag `monitoring` sees all topology, counts and metrics, but no
        payloads.
      type: array
      items: {type: string}
    SetUserRequest:
      description: A user's details. What is absent is kept.
      type: object
      additionalProperties: false
      properties:
        password:
          description: A user without one can log in only by token. The user `guest` cannot have `guest`.
          type: string
          format: password
        tags: {$ref: '#/components/schemas/UserTags'}
      examples:
        - {password: a long random passphrase, tags: [monitoring]}
    User:
      description: Someone, or some service, that can log in.
      type: object
      required: [name, tags, has_password, created_at]
      properties:
        name: {$ref: '#/components/schemas/Name'}
        tags: {$ref: '#/components/schemas/UserTags'}
        has_password: {type: boolean}
        created_at: {type: string, format: date-time}
    UserList:
      description: One page of users.
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/User'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
    CreateTokenRequest:
      description: A token's details.
      type: object
      additionalProperties: false
      properties:
        description:
          description: >-
            What the token is for. Empty by default. A token described as `Console session` stands for a login, and
            is revoked when the user's password changes.
          type: string
        expires_at:
          description: When it stops working. Never by default.
          type: string
          format: date-time
      examples:
        - {description: invoice worker}
    Token:
      description: A bearer token.
      type: object
      required: [id, description, created_at]
      properties:
        id: {type: string}
        token:
          description: The secret. Shown only when the token is created.
          type: string
        description: {type: string}
        created_at: {type: string, format: date-time}
        expires_at:
          description: Absent if it never expires.
          type: string
          format: date-time
        last_used_at:
          description: When a request last showed it, to within a minute. Absent if none has.
          type: string
          format: date-time
    TokenList:
      description: One page of tokens.
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Token'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
    SetPermissionRequest:
      description: >-
        RE2 patterns over the names of queues and exchanges. An empty pattern allows nothing. An absent one is kept,
        and starts empty. A pattern matches anywhere in a name, so each branch of a new one must begin with `^` or
        `.*`, or end with `$` or `.*`.
      type: object
      additionalProperties: false
      properties:
        configure:
          description: What the user may declare and delete.
          type: string
        write:
          description: What the user may publish to, and bind as a destination.
          type: string
        read:
          description: What the user may get from and purge, and bind as a source.
          type: string
        send:
          description: >-
            The queues that the user may publish to through `amq.default`, without the write right to that exchange. The
            routing key and every `CC` and `BCC` key must match.
          type: string
      examples:
        - {configure: '^billing\.', write: '^(orders|billing\..*)$', read: '^billing\.'}
    Permission:
      description: A user's rights in a vhost. `SetPermissionRequest` explains the patterns.
      type: object
      required: [vhost, user, configure, write, read]
      properties:
        vhost: {$ref: '#/components/schemas/Name'}
        user: {$ref: '#/components/schemas/Name'}
        configure: {type: string}
        write: {type: string}
        read: {type: string}
        send:
          description: Absent if it is empty.
          type: string
    AuditEntry:
      description: One change, and who made it.
      type: object
      required: [at, user, address, action, name]
      properties:
        at: {type: string, format: date-time}
        user:
          description: Who made the change. It is `admin` on a node with `--no-auth`.
          type: string
        address:
          description: The IP address that the request came from, or `database` for `warren reset-password`.
          type: string
        action:
          description: >-
            One of `user`, `token`, `permission`, `vhost`, `exchange`, `queue`, `binding` or `schedule`, a dot, and `create`,
            `update` or `delete`; or `messages`, a dot, and `purge`, `delete`, `move`, `reschedule`, `replay` or `redrive`;
            or `outbox.discard`.
          type: string
        vhost:
          description: Absent for users and tokens.
          type: string
        name:
          description: >-
            What was changed. For a token or a permission it is the user, for messages their queue, and for a binding
            `source -> destination`.
          type: string
    AuditEntryList:
      description: One page of the audit log.
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/AuditEntry'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
    PermissionList:
      description: One page of permissions.
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Permission'}}
        next_cursor: {$ref: '#/components/schemas/NextCursor'}
    AuthMethod:
      description: How a caller was identified. `none` means that the server runs with `--no-auth`.
      type: string
      enum: [password, token, none]
    Identity:
      description: The caller, and the server that answered.
      type: object
      required: [name, tags, auth, version]
      properties:
        name: {type: string}
        tags: {$ref: '#/components/schemas/UserTags'}
        auth:
          description: How the caller was identified.
          type: string
          anyOf: [{$ref: '#/components/schemas/AuthMethod'}, {type: string}]
          x-go-type: AuthMethod
        version:
          description: The server's version.
          type: string

    # Definitions

    Definitions:
      description: A document in RabbitMQ's definitions format, as `rabbitmqctl export_definitions` writes it.
      type: object
      additionalProperties: true
      x-go-type: json.RawMessage
      x-go-type-skip-optional-pointer: true
      examples:
        - queues:
            - {name: jobs, vhost: /, durable: true, auto_delete: false, arguments: {x-message-ttl: 60000}}
    DefinitionCounts:
      description: How many objects of each kind.
      type: object
      required: [vhosts, users, permissions, exchanges, queues, bindings, schedules]
      properties:
        vhosts: {type: integer, format: int64}
        users: {type: integer, format: int64}
        permissions: {type: integer, format: int64}
        exchanges: {type: integer, format: int64}
        queues: {type: integer, format: int64}
        bindings: {type: integer, format: int64}
        schedules: {type: integer, format: int64}
    ImportResult:
      description: >-
        What an import changed or, in a dry run, would change. Queues and exchanges are updated only with `update`.
        `differing` counts the queues that were left as they are though the document states another setting, which a
        warning names.
      type: object
      required: [created, updated, differing, unchanged, changes, warnings, dry_run]
      properties:
        created: {$ref: '#/components/schemas/DefinitionCounts'}
        updated: {$ref: '#/components/schemas/DefinitionCounts'}
        differing: {$ref: '#/components/schemas/DefinitionCounts'}
        unchanged: {$ref: '#/components/schemas/DefinitionCounts'}
        changes:
          description: A line for each object created or updated, up to 1,000. That of a queue or an exchange gives each setting's old and new value.
          type: array
          items: {type: string}
          maxItems: 1000
        warnings:
          description: What was left out or only approximated.
          type: array
          items: {type: string}
        dry_run: {type: boolean}

    # Node

    Health:
      description: A passed health check.
      type: object
      required: [status]
      properties:
        status: {type: string}
      examples:
        - {status: ok}
