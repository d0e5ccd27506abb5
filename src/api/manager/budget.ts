// Keeps a manager's loaded models within its memory budget.
import { TenonError } from "../../base/error.ts";
import { writeLog } from "../../base/log.ts";

export interface Tenant {
  readonly name: string;
  readonly bytes: number;
  readonly isBusy: boolean;
  readonly lastUsedAt: number;
  readonly canBeReleased: boolean;
  /** Serves what is queued now, and then releases. */
  release(): Promise<void>;
}

export class Budget {
  readonly #limit: number;
  readonly #loaded = new Set<Tenant>();
  /** Loads take turns, so that two never count on the same room. */
  #turn: Promise<unknown> = Promise.resolve();

  constructor(limit = Number.POSITIVE_INFINITY) {
    this.#limit = limit;
  }

  add(tenant: Tenant): void {
    this.#loaded.add(tenant);
  }

  delete(tenant: Tenant): void {
    this.#loaded.delete(tenant);
  }

  /** Makes room, and calls `load`. A first load can show that the model is larger, so room is made again after it. */
  admit(tenant: Tenant, load: () => Promise<void>): Promise<void> {
    if (this.#limit === Number.POSITIVE_INFINITY) return load();
    const admitted = this.#turn.then(async () => {
      await this.#makeRoom(tenant);
      await load();
      await this.#makeRoom(tenant);
      if (this.#excess(tenant) > 0)
        writeLog(
          "warning",
          `"${tenant.name}" goes over the memory budget, because the other models' files have changed`,
        );
    });
    this.#turn = admitted.catch(() => {});
    return admitted;
  }

  /** Whether it could be loaded without releasing a model that is busy. */
  hasRoomFor(tenant: Tenant): boolean {
    const idle = this.#victims(tenant).filter(({ isBusy }) => !isBusy);
    return this.#excess(tenant) <= idle.reduce((total, { bytes }) => total + bytes, 0);
  }

  /** Starts to release idle models, or throws if that is not enough. */
  admitSync(tenant: Tenant): void {
    let excess = this.#excess(tenant);
    const victims: Tenant[] = [];
    for (const victim of excess > 0 ? this.#victims(tenant) : []) {
      if (excess <= 0) break;
      if (victim.isBusy)
        throw new TenonError(
          "BUSY",
          `processSync cannot load "${tenant.name}" while "${victim.name}" is using the memory`,
        );
      victims.push(victim);
      excess -= victim.bytes;
    }
    for (const victim of victims) victim.release();
  }

  async #makeRoom(tenant: Tenant): Promise<void> {
    if (tenant.bytes > this.#limit)
      throw new TenonError(
        "LIMIT_EXCEEDED",
        `it needs an estimated ${tenant.bytes} bytes, and the whole memoryBudget is ${this.#limit}`,
      );
    while (this.#excess(tenant) > 0) {
      const [victim] = this.#victims(tenant);
      if (!victim) return;
      await victim.release();
    }
  }

  #excess(tenant: Tenant): number {
    return [...new Set([...this.#loaded, tenant])].reduce((total, { bytes }) => total + bytes, -this.#limit);
  }

  /** The idle first, and then the least recently used. */
  #victims(tenant: Tenant): Tenant[] {
    return [...this.#loaded]
      .filter((other) => other !== tenant && other.canBeReleased)
      .sort((a, b) => Number(a.isBusy) - Number(b.isBusy) || a.lastUsedAt - b.lastUsedAt);
  }
}
