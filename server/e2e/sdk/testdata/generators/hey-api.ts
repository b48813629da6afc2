// Declares, publishes, subscribes and acks through hey-api's SDK.
import { ack, consume, declareQueue, publish } from "./generated/hey-api";
import { client } from "./generated/hey-api/client.gen";

client.setConfig({
  baseUrl: process.env.WARREN_URL,
  auth: ({ scheme }) => (scheme === "bearer" ? process.env.WARREN_TOKEN : undefined),
  throwOnError: true,
});
const path = { vhost: "default", name: "jobs" };

await declareQueue({ path, body: { max_deliveries: 5 } });
await publish({
  path: { ...path, name: "amq.default" },
  body: { routing_key: "jobs", payload: { id: 7 }, headers: { region: "eu" } },
});
const { stream } = await consume({ path, body: { prefetch: 10 } });
for await (const event of stream) {
  if ("delivery_tag" in event) {
    const { data } = await ack({ path, body: { delivery_tags: [event.delivery_tag] } });
    console.log(JSON.stringify(event.payload), JSON.stringify(event.headers), "acked", data?.acked);
    process.exit();
  }
}
