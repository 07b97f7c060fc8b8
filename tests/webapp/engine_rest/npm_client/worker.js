// Works the process of test_npm_client.py with Camunda's own client, and prints what it saw as JSON.
import { BasicAuthInterceptor, Client, File, Variables } from "camunda-external-task-client-js";

const client = new Client({
  baseUrl: process.argv[2],
  interceptors: new BasicAuthInterceptor({ username: "worker", password: process.env.TOKEN }),
  asyncResponseTimeout: 20000,
  interval: 10,
});
const seen = {};

for (const event of ["poll", "handler", "complete", "handleFailure", "handleBpmnError", "extendLock", "lock", "unlock"]) {
  client.on(`${event}:error`, (...details) => {
    console.error(event, ...details);
    process.exit(1);
  });
}

client.subscribe("write", async ({ task, taskService }) => {
  if (!seen.unlocked) {
    seen.unlocked = true;
    await taskService.extendLock(task, 60000);
    await taskService.lock(task, 60000);
    // The open poll then gets the task again.
    return taskService.unlock(task);
  }
  const variables = new Variables().setAll({
    doubled: task.variables.get("amount") * 2,
    large: 2 ** 40,
    price: 0.1,
    nothing: null,
    order: { lines: [1, "two"] },
    when: new Date(Date.UTC(2027, 0, 4, 8)),
    doc: await new File({ localPath: "package.json" }).load(),
  });
  await taskService.complete(task, variables, new Variables().set("scratch", 1));
});

client.subscribe("flaky", async ({ task, taskService }) => {
  if (task.retries === null) {
    return taskService.handleFailure(task, { errorMessage: "busy", errorDetails: "trace", retries: 1, retryTimeout: 0 });
  }
  seen.retry = [task.retries, task.errorMessage, task.errorDetails];
  await taskService.handleBpmnError(task, "REJECTED", "out of stock", new Variables().set("reason", "stock"));
});

client.subscribe("read", async ({ task, taskService }) => {
  const { doc, ...others } = task.variables.getAll();
  seen.variables = others;
  seen.types = Object.fromEntries(Object.entries(task.variables.getAllTyped()).map(([name, { type }]) => [name, type]));
  seen.file = [doc.filename, String((await doc.load()).content)];
  await taskService.complete(task);
  console.log(JSON.stringify(seen));
  process.exit(0);
});
