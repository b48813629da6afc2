telemetry: "off"
extends: [recommended-strict]
rules:
  info-license: "off"
