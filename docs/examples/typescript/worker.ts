// Works on the queue "jobs". Set WARREN_URL and WARREN_TOKEN for another server.
import { setTimeout } from "node:timers/promises";
import { must, named, type Schemas, warren } from "./client.js";

const queue = "/v1/vhosts/{vhost}/queues/{name}";
const params = named("jobs");

async function work(payload: unknown): Promise<void> {
  if (!(payload instanceof Object && "resize" in payload)) throw new Error("the job names no image");
  console.log(`resized ${payload.resize}`);
}

async function handle({ delivery_tag, payload }: Schemas["Delivery"]): Promise<void> {
  const delivery_tags = [delivery_tag];
  await work(payload).then(
    () => must(warren.POST(`${queue}/ack`, { params, body: { delivery_tags } })),
    (error: unknown) => must(warren.POST(`${queue}/reject`, { params, body: { delivery_tags, reason: `${error}` } })),
  );
}

for (;;) {
  try {
    const { deliveries } = await must(warren.POST(`${queue}/get`, { params, body: { wait_ms: 20000 } }));
    await Promise.all(deliveries.map(handle));
  } catch (error) {
    // A job that was not settled is delivered again when its lease lapses.
    console.error(`${error}`);
    await setTimeout(1000);
  }
}
