// Sends one ready-made Gabriel message again and again, and records each round trip.
import ws from "k6/ws";
import { Trend } from "k6/metrics";

const frame = open(__ENV.FRAME, "b");
const roundTrip = new Trend("round_trip", true);

export default function () {
  ws.connect(__ENV.URL, null, (socket) => {
    let sent;
    const send = () => {
      sent = Date.now();
      socket.sendBinary(frame);
    };
    socket.on("open", send);
    socket.on("binaryMessage", () => {
      roundTrip.add(Date.now() - sent);
      send();
    });
  });
}
