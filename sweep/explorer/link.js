// The connection to the server, which works only on the newest request of each kind.

const PATIENCE_MS = 100;

export function connect(opened, closed) {
  const socket = new WebSocket(new URL("socket", location.href).href.replace("http", "ws"));
  const receivers = {};
  socket.binaryType = "arraybuffer";
  socket.onopen = opened;
  socket.onclose = closed;
  socket.onmessage = ({ data }) => {
    const bytes = new Uint8ClampedArray(data), end = bytes.indexOf(10);
    const reply = JSON.parse(new TextDecoder().decode(bytes.subarray(0, end)));
    receivers[reply.kind](reply, bytes.subarray(end + 1));
  };

  // A drag asks more often than pictures can come. If each request replaced the one before at
  // once, none would be answered, so the next waits briefly for a first reply.
  return function channel(kind, answered) {
    let id = 0, sent = null, next = null, timer = null;
    function send() {
      clearTimeout(timer);
      timer = null;
      if (!next || socket.readyState !== WebSocket.OPEN) return;
      [sent, next] = [next, null];
      socket.send(JSON.stringify({ kind, id: ++id, view: sent }));
      timer = setTimeout(send, PATIENCE_MS);
    }
    receivers[kind] = (reply, pixels) => {
      if (reply.id !== id) return;
      const [view, newest] = [sent, !next];
      send();
      answered(reply, view, newest, pixels);
    };
    return {
      ask(view) {
        next = structuredClone(view);
        if (!timer) send();
      },
      forget() {
        next = null;
        id++;
      },
    };
  };
}
