import { Gauge, type Registry } from 'prom-client';

export type MetricLabels = Record<string, string>;

/** Without a value there is no series. */
export type Sample = readonly [labels: MetricLabels, value: number | boolean | undefined];

export type AddGauge = (
  name: string,
  help: string,
  labelNames: readonly string[],
  samples: () => readonly Sample[] | Promise<readonly Sample[]>,
) => void;

/** These gauges are computed at each scrape, so they cost nothing in between and no series outlives its object. */
export function gaugesIn(registry: Registry): AddGauge {
  return (name, help, labelNames, samples) =>
    new Gauge({
      name,
      help,
      labelNames,
      registers: [registry],
      async collect() {
        const current = await samples();
        this.reset();
        for (const [labels, value] of current) if (value !== undefined) this.set(labels, Number(value));
      },
    });
}
