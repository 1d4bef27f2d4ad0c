// Calls to the server.

/** @import {Outcome, View} from './types.js' */
import {useEffect, useState} from 'preact/hooks';

const authorization = {Authorization: `Bearer ${new URLSearchParams(location.search).get('token')}`};

/** @param {string[]} parts */
export function route(...parts) {
  return `/api/${parts.map(encodeURIComponent).join('/')}`;
}

/**
 * Makes a request, and throws the reason if it fails.
 * @param {string} address
 * @param {RequestInit} [init]
 */
async function request(address, init) {
  const response = await fetch(address, {...init, headers: {...init?.headers, ...authorization}}).catch((error) => {
    throw new Error(error.name === 'TimeoutError' ? 'overstory serve does not answer. It may be suspended.' : 'overstory serve cannot be reached.');
  });
  if (response.status === 401) throw new Error('This address has expired. Open the one that overstory serve printed last.');
  if (response.status < 400) return response;
  if (response.headers.get('Content-Type') !== 'application/json') throw new Error(await response.text());
  throw new Error((await response.json()).error.message);
}

/** @param {string} address @param {{text?: string, seen?: string, detach?: boolean}} order @returns {Promise<Outcome>} */
export async function post(address, order) {
  return (await request(address, {method: 'POST', body: JSON.stringify(order)})).json();
}

/** @param {unknown} error */
export function reason(error) {
  return error instanceof Error ? error.message : String(error);
}

/** Waits, but no longer than until a hidden tab is shown. A hidden one waits longer. @param {number} ms */
function pause(ms) {
  const over = new AbortController();
  return new Promise((resolve) => {
    setTimeout(resolve, document.hidden && ms > 0 ? 5000 : ms);
    document.addEventListener('visibilitychange', resolve, {signal: over.signal});
  }).finally(() => over.abort());
}

/**
 * Loads an address, and again for as long as the component is shown. A value that has not
 * changed stays the same object, and one from another address is never returned.
 * @template T
 * @param {string} address
 * @param {(value: T) => number} every how many milliseconds to wait, or Infinity if the value is final
 * @param {string} [method]
 * @returns {{value?: T, error?: string}}
 */
export function useResource(address, every, method) {
  const [state, setState] = useState(/** @type {{address: string, value?: T, error?: string}} */ ({address}));
  useEffect(() => {
    const gone = new AbortController();
    (async () => {
      for (let last = '', wait = 0; !gone.signal.aborted && wait < Infinity; await pause(wait)) {
        try {
          const text = await (await request(address, {method, signal: gone.signal})).text();
          const value = JSON.parse(text);
          if (text !== last) setState({address, value});
          [last, wait] = [text, every(value)];
        } catch (error) {
          if (!gone.signal.aborted) setState((old) => ({address, value: old.address === address ? old.value : undefined, error: reason(error)}));
          [last, wait] = ['', 3000];
        }
      }
    })();
    return () => gone.abort();
  }, [address]);
  return state.address === address ? state : {};
}

/**
 * Follows the project. The time is the server's as it last answered, and stale says why
 * that was not just now.
 */
export function useProject() {
  const [state, setState] = useState(/** @type {{view?: View, now: number, stale?: string}} */ ({now: Date.now()}));
  useEffect(() => {
    (async () => {
      for (let tag = ''; ; await pause(500)) {
        try {
          const response = await request(route('view'), {headers: {'If-None-Match': tag}, signal: AbortSignal.timeout(tag ? 3000 : 30000)});
          /** @type {View | undefined} */
          const view = response.status === 304 ? undefined : await response.json();
          const now = Date.parse(response.headers.get('Overstory-Time') ?? '');
          tag = response.headers.get('ETag') ?? '';
          setState((old) => ({view: view ?? old.view, now}));
        } catch (error) {
          setState((old) => ({...old, stale: reason(error)}));
        }
      }
    })();
  }, []);
  return state;
}
