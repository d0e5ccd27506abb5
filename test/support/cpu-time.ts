/** The least milliseconds of processor time that `action` takes in three tries, which a busy machine hardly changes. */
export function cpuTimeOf(action) {
  const times = Array.from({ length: 3 }, () => {
    const start = process.cpuUsage();
    action();
    const { user, system } = process.cpuUsage(start);
    return (user + system) / 1000;
  });
  return Math.min(...times);
}
