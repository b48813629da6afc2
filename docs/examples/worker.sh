#!/usr/bin/env bash
# Works on the queue "jobs", with curl and jq. Set WARREN_URL and WARREN_TOKEN for another server.
set -u
queue=${WARREN_URL:-http://localhost:8672}/v1/vhosts/default/queues/jobs

# post PATH BODY prints the answer, and fails on an error.
post() {
  curl --silent --show-error --fail --max-time 30 ${WARREN_TOKEN:+--oauth2-bearer "$WARREN_TOKEN"} \
    "$queue$1" --data "$2"
}

work() {
  jq --raw-output '"resized \((.payload.resize? | numbers) // error("the job names no image"))"'
}

while true; do
  answer=$(post /get '{"wait_ms":20000}') || { sleep 1; continue; }
  delivery=$(jq --compact-output '.deliveries[]' <<<"$answer")
  [[ $delivery ]] || continue
  tags=$(jq '{delivery_tags: [.delivery_tag]}' <<<"$delivery")
  # If settling fails, the lease lapses and the job is delivered again.
  if output=$(work <<<"$delivery" 2>&1); then
    echo "$output"
    post /ack "$tags" >/dev/null
  else
    post /reject "$(jq --arg reason "$output" '. + {$reason}' <<<"$tags")" >/dev/null
  fi
done
