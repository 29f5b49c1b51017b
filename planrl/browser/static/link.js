// The connection to planrl, and the few helpers that both pages use.

export const $ = (id) => document.getElementById(id);

/** Return a new element. Children that are strings stay text. */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function showBanner(notice) {
  $("banner").textContent = notice?.text ?? "";
  $("banner").className = notice?.kind ?? "";
}

/** Calls `handlers[topic](content)` for each message, and `handlers.online(bool)`. It reconnects. */
export class Link {
  constructor(handlers) {
    this.handlers = handlers;
    this.#connect();
  }

  send(action, content = {}) {
    if (this.socket.readyState === WebSocket.OPEN) {
      this.socket.send(JSON.stringify({ do: action, ...content }));
    }
  }

  #connect() {
    let handled = Promise.resolve();
    const inTurn = (job) => (handled = handled.then(job).catch(console.error));
    const online = (is) => {
      document.body.classList.toggle("offline", !is);
      this.handlers.online(is);
    };
    this.socket = new WebSocket(`ws://${location.host}${location.pathname}socket`);
    this.socket.onopen = () => online(true);
    this.socket.onmessage = ({ data }) => {
      const { topic, content } = JSON.parse(data);
      inTurn(() => this.handlers[topic]?.(content));
      inTurn(() => this.send("seen"));
    };
    this.socket.onclose = () => {
      inTurn(() => online(false));
      setTimeout(() => this.#connect(), 1000);
    };
  }
}
