// The manager's statistics and the server's own, in Prometheus's text format.
import type { ModelManager } from "../api/manager/manager.ts";
import type { Latency, ModelStatistics } from "../api/manager/statistics.ts";

export const METRICS_TYPE = "text/plain; version=0.0.4; charset=utf-8";

type Labels = Readonly<Record<string, string | number>>;
type Sample = readonly [value: number, labels?: Labels, suffix?: string];

const OUTCOMES = {
  completed: "completed",
  refused: "refused",
  superseded: "superseded",
  timed_out: "timedOut",
  aborted: "aborted",
  failed: "failed",
} as const;

function family(name: string, type: string, help: string, samples: readonly Sample[]): string {
  const lines = samples.map(([value, labels = {}, suffix = ""]) => {
    const pairs = Object.entries(labels).map(
      ([key, text]) => `${key}="${String(text).replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`,
    );
    return `tenon_${name}${suffix}${pairs.length > 0 ? `{${pairs.join()}}` : ""} ${value}\n`;
  });
  return `# HELP tenon_${name} ${help}\n# TYPE tenon_${name} ${type}\n${lines.join("")}`;
}

function seconds({ count, mean, p50, p90, p99 }: Latency): Sample[] {
  const quantiles = Object.entries({ 0.5: p50, 0.9: p90, 0.99: p99 });
  return [
    ...quantiles.map(([quantile, time]): Sample => [count ? time / 1000 : Number.NaN, { quantile }]),
    [(count * mean) / 1000, {}, "_sum"],
    [count, {}, "_count"],
  ];
}

function batches({ batchSizes }: ModelStatistics): Sample[] {
  const sizes = Object.entries(batchSizes);
  return [
    [sizes.reduce((total, [size, count]) => total + Number(size) * count, 0), {}, "_sum"],
    [sizes.reduce((total, [, count]) => total + count, 0), {}, "_count"],
  ];
}

export function writeMetrics(
  manager: ModelManager,
  responses: ReadonlyMap<number, number>,
  pendingBytes: number,
): string {
  const models = manager.names.map((name) => ({ ...manager.describe(name), ...manager.statistics(name) }));
  const ofModels = (name: string, type: string, help: string, read: (model: (typeof models)[number]) => Sample[]) =>
    family(
      name,
      type,
      help,
      models.flatMap((model) =>
        read(model).map(([value, labels, suffix]): Sample => [value, { model: model.name, ...labels }, suffix]),
      ),
    );
  return [
    ofModels("model_loaded", "gauge", "1, or 0 while the model is released.", ({ loaded, version = "", placement }) => [
      [Number(loaded), { version, backend: placement.backend }],
    ]),
    ofModels("model_loads_total", "counter", "Times that the model was loaded.", ({ loads }) => [[loads]]),
    ofModels("requests_total", "counter", "Requests to the model that have ended.", (model) =>
      Object.entries(OUTCOMES).map(([outcome, counter]) => [model[counter], { outcome }]),
    ),
    ofModels("requests_queued", "gauge", "Requests that wait.", ({ queued }) => [[queued]]),
    ofModels("requests_running", "gauge", "Requests in a run.", ({ running }) => [[running]]),
    ofModels("queue_seconds", "summary", "A request's wait for its run.", ({ queueTime }) => seconds(queueTime)),
    ofModels("run_seconds", "summary", "From a request's run to its answer.", ({ runTime }) => seconds(runTime)),
    ofModels("batch_requests", "summary", "Requests in one run.", batches),
    family(
      "http_responses_total",
      "counter",
      "Responses on all routes.",
      Array.from(responses, ([status, count]) => [count, { status }]),
    ),
    family("http_pending_bytes", "gauge", "Bodies with no answer yet, and answers that have not been read.", [
      [pendingBytes],
    ]),
  ].join("");
}
