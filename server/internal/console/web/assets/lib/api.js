// The operations that the console uses. The types come from openapi.yaml.

/** @import * as API from 'warren-api' */
/** @import { Options } from './http.js' */
import { declare, hasCode, path, request } from './http.js';

/**
 * With its payload and headers as JSON text.
 * @template T
 * @typedef {Omit<T, 'payload' | 'headers'> & {payload?: string, headers?: string}} AsText
 */
/** @typedef {AsText<API.Message>} Message */
/** @typedef {Omit<API.Schedule, 'message'> & {message: AsText<API.ScheduleMessage>}} Schedule */
/** @typedef {Omit<API.MessageFilter, 'states' | 'handles'>} Search */
/** @typedef {keyof typeof ACTIONS} Verb */
/** @typedef {Partial<API.MoveMessagesRequest & API.RescheduleMessagesRequest>} ActionRequest */
/** @typedef {Omit<API.Binding, 'arguments'> & {arguments: string}} Binding */
/** @typedef {import('./json.js').RawJSON} RawJSON */
/** @typedef {ReturnType<typeof vhostApi>} VhostApi */
/**
 * @template T
 * @typedef {{items: T[], next_cursor?: string}} Page
 */
/**
 * Told of the items so far, while more pages remain.
 * @template T
 * @typedef {(items: T[]) => void} Progress
 */

export const DEFAULT_EXCHANGE = 'amq.default';

/** For a request that costs the node next to nothing, so that silence means it is away. */
const QUICK_MS = 10_000;
const CONTENT = ['payload', 'headers'];

/** The path of each action on messages, and the name of its count. */
const ACTIONS = /** @type {const} */ ({
  delete: ['messages/delete', 'deleted'], move: ['messages/move', 'moved'], reschedule: ['messages/reschedule', 'rescheduled'],
  replay: ['messages/replay', 'replayed'], redrive: ['redrive', 'moved'],
});

/**
 * Reads every page of a list.
 * @template T
 * @param {string} target
 * @param {Options} options
 * @param {Progress<T>} [progress]
 */
async function listAll(target, options, progress) {
  /** @type {T[]} */
  const items = [];
  for (let cursor; ;) {
    /** @type {Page<T>} */
    const page = await request('GET', target, { ...options, query: { ...options.query, limit: '1000', cursor } });
    items.push(...page.items);
    cursor = page.next_cursor;
    if (!cursor) return items;
    progress?.(items);
  }
}

/**
 * The operations outside any vhost.
 * @param {AbortSignal} [signal] ends reads, but never a change
 */
export function brokerApi(signal) {
  return {
    /** @type {(authorization?: string) => Promise<API.Identity>} */
    whoami: authorization => request('GET', 'whoami', { authorization, signal, timeoutMs: QUICK_MS }),
    /** @type {() => Promise<API.Vhost[]>} */
    vhosts: () => listAll('vhosts', { signal }),
    /** @type {(name: string) => Promise<boolean>} */
    declareVhost: name => declare('PUT', path`vhosts/${name}`),
    /** @type {(name: string) => Promise<void>} */
    deleteVhost: name => request('DELETE', path`vhosts/${name}`),
    /** @type {() => Promise<API.User[]>} */
    users: () => listAll('users', { signal }),
    /** @type {(name: string) => Promise<API.User>} */
    user: name => request('GET', path`users/${name}`, { signal }),
    /** @type {(name: string, body: API.SetUserRequest, authorization?: string) => Promise<API.User>} */
    setUser: (name, body, authorization) => request('PUT', path`users/${name}`, { body, authorization }),
    /** @type {(user: string) => Promise<API.Permission[]>} */
    permissions: user => listAll(path`users/${user}/permissions`, { signal }),
    /** @type {(name: string) => Promise<void>} */
    deleteUser: name => request('DELETE', path`users/${name}`),
    /** @type {(user: string) => Promise<API.Token[]>} */
    tokens: user => listAll(path`users/${user}/tokens`, { signal }),
    /** @type {(user: string, body: API.CreateTokenRequest, authorization?: string) => Promise<API.Token>} */
    createToken: (user, body, authorization) => request('POST', path`users/${user}/tokens`, { body, authorization }),
    /** @type {(user: string, id: string, authorization?: string) => Promise<void>} */
    deleteToken: (user, id, authorization) => request('DELETE', path`users/${user}/tokens/${id}`, { authorization, timeoutMs: QUICK_MS }),
    /** @type {(query: Record<string, string | undefined>) => Promise<API.AuditEntryList>} */
    audit: query => request('GET', 'audit', { query, signal }),
    /** @type {(kind: 'users' | 'vhosts', prefix: string) => Promise<string[]>} */
    names: (kind, prefix) => firstNames(kind, prefix, signal),
  };
}

/**
 * @param {string} target
 * @param {string} prefix
 * @param {AbortSignal} [signal]
 */
async function firstNames(target, prefix, signal) {
  /** @type {Page<{name: string}>} */
  const page = await request('GET', target, { query: { prefix, limit: '12' }, signal });
  return page.items.map(item => item.name);
}

/**
 * The operations within one vhost.
 * @param {string} vhost
 * @param {AbortSignal} [signal] ends reads, but never a change
 */
export function vhostApi(vhost, signal) {
  /** @type {typeof path} */
  const at = (literals, ...names) => path`vhosts/${vhost}/` + path(literals, ...names);
  return {
    /** @type {() => Promise<API.Overview>} */
    overview: () => request('GET', at`overview`, { signal }),
    /** @type {(kind: 'queues' | 'exchanges', prefix: string) => Promise<string[]>} */
    names: (kind, prefix) => firstNames(at`${kind}`, prefix, signal),

    /** @type {(progress?: Progress<API.Queue>, query?: {prefix?: string, channel?: string}) => Promise<API.Queue[]>} */
    queues: (progress, query) => listAll(at`queues`, { query, signal }, progress),
    /** @type {(name: string) => Promise<API.Queue>} */
    queue: name => request('GET', at`queues/${name}`, { signal }),
    /** @type {(name: string, body: API.DeclareQueueRequest) => Promise<boolean>} */
    declareQueue: (name, body) => declare('PUT', at`queues/${name}`, body),
    /** @type {(name: string, body: API.UpdateQueueRequest, query?: {force: 'true'}) => Promise<API.Queue>} */
    updateQueue: (name, body, query) => request('PATCH', at`queues/${name}`, { body, query }),
    /** @type {(name: string) => Promise<void>} */
    deleteQueue: name => request('DELETE', at`queues/${name}`),
    /** @type {(name: string, body: API.PurgeRequest) => Promise<API.PurgeResult>} */
    purge: (name, body) => request('POST', at`queues/${name}/purge`, { body }),
    /** @type {(name: string) => Promise<API.KeyLine[]>} */
    keys: async name => (await /** @type {Promise<API.KeyLineList>} */ (request('GET', at`queues/${name}/keys`, { signal }))).items,
    /** @type {(name: string, query: Search & {state: string, limit: string, cursor?: string}) => Promise<Page<Message>>} */
    messages: (name, query) => request('GET', at`queues/${name}/messages`, { query, raw: { fields: CONTENT, depth: 3 }, signal }),
    /** @type {(name: string, verb: Verb, body: ActionRequest) => Promise<{done: number, skipped: number, next_cursor?: string}>} */
    async act(name, verb, body) {
      const [action, total] = ACTIONS[verb];
      /** @type {API.DeleteMessagesAnswer & API.MoveMessagesAnswer & API.RescheduleMessagesAnswer & API.ReplayMessagesAnswer} */
      const result = await request('POST', at`queues/${name}/` + action, { body, signal: body.dry_run ? signal : undefined });
      return { ...result, done: result[total] };
    },

    /** @type {() => Promise<API.Exchange[]>} */
    exchanges: () => listAll(at`exchanges`, { signal }),
    /** @type {(name: string) => Promise<API.Exchange>} */
    exchange: name => request('GET', at`exchanges/${name}`, { signal }),
    /** @type {(name: string, body: API.DeclareExchangeRequest) => Promise<boolean>} */
    declareExchange: (name, body) => declare('PUT', at`exchanges/${name}`, body),
    /** @type {(name: string) => Promise<void>} */
    deleteExchange: name => request('DELETE', at`exchanges/${name}`),
    /** @type {(name: string, body: {routing_key: string, headers?: RawJSON}) => Promise<API.RouteAnswer>} */
    route: (name, body) => request('POST', at`exchanges/${name}/route`, { body, signal }),
    /** @type {(name: string, body: Omit<API.PublishRequest, 'headers'> & {headers?: RawJSON}) => Promise<API.PublishAnswer>} */
    publish: (name, body) => request('POST', at`exchanges/${name}/publish`, { body }),

    /** @type {(query?: {source?: string, destination?: string, destination_type?: string}) => Promise<Binding[]>} */
    bindings: query => listAll(at`bindings`, { query, raw: { fields: ['arguments'], depth: 3 }, signal }),
    /** @type {(body: Omit<API.BindRequest, 'arguments'> & {arguments?: RawJSON}) => Promise<boolean>} */
    bind: body => declare('POST', at`bindings`, body),
    /** @type {(id: string) => Promise<void>} */
    unbind: id => request('DELETE', at`bindings/${id}`),

    /** @type {(queue?: string) => Promise<API.Consumer[]>} */
    consumers: queue => listAll(at`consumers`, { query: { queue }, signal }),
    /** @type {(tag: string) => Promise<void>} */
    cancelConsumer: tag => request('DELETE', at`consumers/${tag}`),
    /** @type {() => Promise<API.Connection[]>} */
    connections: () => listAll(at`connections`, { signal }),
    /** @type {(id: string) => Promise<void>} */
    closeConnection: id => request('DELETE', at`connections/${id}`),
    /** @type {() => Promise<API.Channel[]>} */
    channels: () => listAll(at`channels`, { signal }),
    /** @type {(id: string) => Promise<void>} */
    closeChannel: id => request('DELETE', at`channels/${id}`),

    /** @type {() => Promise<Schedule[]>} */
    schedules: () => listAll(at`schedules`, { raw: { fields: CONTENT, depth: 4 }, signal }),
    /** @type {(name: string) => Promise<Schedule>} */
    schedule: name => request('GET', at`schedules/${name}`, { raw: { fields: CONTENT, depth: 2 }, signal }),
    /** @type {(name: string, body: Omit<API.SetScheduleRequest, 'message'> & {message: object}) => Promise<unknown>} */
    setSchedule: (name, body) => request('PUT', at`schedules/${name}`, { body }),
    /** @type {(name: string, body: API.UpdateScheduleRequest) => Promise<unknown>} */
    updateSchedule: (name, body) => request('PATCH', at`schedules/${name}`, { body }),
    /** @type {(name: string) => Promise<API.PublishAnswer>} */
    runSchedule: name => request('POST', at`schedules/${name}/run`),
    /** @type {(name: string) => Promise<void>} */
    deleteSchedule: name => request('DELETE', at`schedules/${name}`),

    /** @type {() => Promise<API.Permission[]>} */
    permissions: () => listAll(at`permissions`, { signal }),
    /** @type {(user: string) => Promise<API.Permission>} */
    permission: user => request('GET', at`permissions/${user}`, { signal }),
    /** @type {(user: string, body: API.SetPermissionRequest) => Promise<API.Permission>} */
    setPermission: (user, body) => request('PUT', at`permissions/${user}`, { body }),
    /** @type {(user: string) => Promise<void>} */
    deletePermission: user => request('DELETE', at`permissions/${user}`),
  };
}

/**
 * Reads a queue. Another channel's exclusive queue can only be seen in the list.
 * @param {VhostApi} api
 * @param {string} name
 */
export async function readQueue(api, name) {
  try {
    return await api.queue(name);
  } catch (error) {
    const listed = hasCode(error, 'resource_locked') && (await api.queues(undefined, { prefix: name })).find(each => each.name === name);
    if (!listed) throw error;
    return listed;
  }
}
