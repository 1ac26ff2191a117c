import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Instant;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;

/** Serves pages, and logs as Logback does. */
class Web {
    static final String VERSION = "7.1.0";

    static synchronized void log(String level, String logger, String message, Throwable error) {
        String thread = Thread.currentThread().getName();
        System.out.printf("%s %5s [%s] c.e.wallet.%s : %s%n", Instant.now(), level, thread, logger, message);
        if (error != null) error.printStackTrace(System.out);
    }

    static void serve(String logger, Map<String, Callable<String>> pages) throws IOException {
        HttpServer server = HttpServer.create(new InetSocketAddress(8080), 0);
        server.setExecutor(Executors.newFixedThreadPool(4));
        server.createContext("/", exchange -> {
            String path = exchange.getRequestURI().getPath(), request = "GET " + exchange.getRequestURI();
            int status = 200;
            String body = "UP";
            if (pages.containsKey(path)) {
                try {
                    body = pages.get(path).call();
                    log("INFO", logger, request + " status=200", null);
                } catch (Exception error) {
                    status = 500;
                    body = "Internal Server Error";
                    log("ERROR", logger, request + " status=500", error);
                }
            } else if (!path.equals("/actuator/health")) {
                status = 404;
                body = "Not Found";
                log("WARN", logger, request + " status=404", null);
            }
            exchange.getResponseHeaders().set("Connection", "close");
            exchange.sendResponseHeaders(status, body.length());
            exchange.getResponseBody().write(body.getBytes());
            exchange.close();
        });
        server.start();
        log("INFO", logger, "Started " + logger + " " + VERSION + " on port 8080", null);
    }
}
