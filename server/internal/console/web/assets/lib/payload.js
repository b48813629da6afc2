// A message's payload as something to read or save.

/** @import { Message } from './api.js' */

/** @typedef {{format: 'JSON' | 'text' | 'binary', text: string}} Payload the text of a binary one is base64 */

const utf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

/**
 * Bytes that read as text, such as XML, count as text.
 * @param {Pick<Message, 'payload' | 'payload_base64'> & {payload_form?: string}} message
 * @returns {Payload}
 */
export function payloadOf({ payload, payload_base64 = '', payload_form }) {
  if (payload === undefined) {
    const text = readable(fromBase64(payload_base64));
    return text === undefined ? { format: 'binary', text: payload_base64 } : { format: 'text', text };
  }
  const isText = payload_form !== 'json' && payload.startsWith('"');
  return isText ? { format: 'text', text: JSON.parse(payload) } : { format: 'JSON', text: payload };
}

/** @param {Uint8Array} bytes */
function readable(bytes) {
  try {
    const text = utf8.decode(bytes);
    return /[^\P{Cc}\t\n\r]/u.test(text) ? undefined : text;
  } catch {
    return undefined;
  }
}

/** @param {string} text */
function fromBase64(text) {
  const binary = atob(text);
  return new Uint8Array(binary.length).map((_, i) => binary.charCodeAt(i));
}

/**
 * The bytes that Warren stores.
 * @param {Payload} payload
 */
export const payloadBytes = ({ format, text }) => (format === 'binary' ? fromBase64(text) : new TextEncoder().encode(text));

/** @param {Uint8Array} bytes */
export function hexDump(bytes) {
  const width = 16;
  const lines = [];
  for (let offset = 0; offset < bytes.length; offset += width) {
    const line = [...bytes.subarray(offset, offset + width)];
    const hex = line.map(byte => byte.toString(16).padStart(2, '0')).join(' ');
    const letters = line.map(byte => (byte >= 0x20 && byte < 0x7f ? String.fromCodePoint(byte) : '·')).join('');
    lines.push(`${offset.toString(16).padStart(4, '0')}  ${hex.padEnd(width * 3)} ${letters}`);
  }
  return lines.join('\n');
}
