// Declares, publishes, gets and acks through orval's SDK.
import axios from "axios";
import { ack, declareQueue, getMessages, publish } from "./generated/orval";

axios.defaults.baseURL = process.env.WARREN_URL;
axios.defaults.headers.common.Authorization = `Bearer ${process.env.WARREN_TOKEN}`;

await declareQueue("default", "jobs", { max_deliveries: 5 });
await publish("default", "amq.default", { routing_key: "jobs", payload: { id: 7 }, headers: { region: "eu" } });
const got = await getMessages("default", "jobs", { wait_ms: 20000 });
for (const { delivery_tag, payload, headers } of got.data.deliveries) {
  const answer = await ack("default", "jobs", { delivery_tags: [delivery_tag] });
  console.log(JSON.stringify(payload), JSON.stringify(headers), "acked", answer.data.acked);
}
