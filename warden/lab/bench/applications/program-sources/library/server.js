const http = require("http");
const { Pool } = require("pg");

const VERSION = "3.8.0";
const env = process.env;

function log(level, msg, fields) {
  const line = { level, time: new Date().toISOString(), version: VERSION, branch: env.BRANCH, ...fields, msg };
  console.log(JSON.stringify(line));
}

function described(error) {
  return { type: error.name, message: error.message, code: error.code, stack: error.stack };
}

const pool = new Pool({ max: Number(env.POOL_SIZE), maxUses: 4, connectionTimeoutMillis: 3000 });
pool.on("error", (error) => log("warn", "idle connection lost", { err: described(error) }));

const searchIndex = [];
for (let shard = 0; shard < Number(env.INDEX_SHARDS); shard++) {
  searchIndex.push(new Array(100000).fill(shard + 0.5));
}

const routes = {
  async "/books"() {
    const query = `SELECT id, title, author FROM shelf ORDER BY ${env.SORT_BY} LIMIT $1`;
    return (await pool.query(query, [env.PAGE_SIZE])).rows;
  },
  async "/loans/new"() {
    const due = new Date(Date.now() + Number(env.LOAN_DAYS) * 86400000);
    const query = "INSERT INTO loans (book, branch, due) VALUES ($1, $2, $3) RETURNING id";
    const { rows } = await pool.query(query, [7, env.BRANCH, due]);
    return { id: rows[0].id, due: due.toLocaleDateString(env.LOCALE) };
  },
};

async function handle(request, response) {
  const path = request.url.split("?")[0];
  if (path === "/healthz") return response.end("ok");
  const started = Date.now();
  const fields = () => ({
    req: { method: request.method, url: request.url },
    res: { statusCode: response.statusCode },
    responseTime: Date.now() - started,
  });
  try {
    response.statusCode = path in routes ? 200 : 404;
    response.end(path in routes ? JSON.stringify(await routes[path]()) : "not found");
    log("info", "request completed", fields());
  } catch (error) {
    response.statusCode = 500;
    response.end("internal error");
    log("error", "request errored", { ...fields(), err: described(error) });
  }
}

pool.query("SELECT 1").then(
  () => http.createServer(handle).listen(Number(env.PORT), () => {
    log("info", "listening", { port: env.PORT, poolSize: env.POOL_SIZE, loanDays: env.LOAN_DAYS });
  }),
  (error) => {
    log("fatal", "cannot start", { err: described(error) });
    process.exit(1);
  },
);
