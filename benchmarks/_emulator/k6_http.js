import http from "k6/http";

const frame = open(__ENV.FRAME, "b");

export default function () {
  http.post(__ENV.URL, frame);
}
