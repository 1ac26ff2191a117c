import java.io.BufferedReader;
import java.io.FileReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.URI;
import java.net.URLConnection;
import java.security.Security;
import java.util.Map;
import java.util.Properties;

public class Balances {
    static final Properties settings = new Properties();
    static int timeout;

    public static void main(String[] arguments) throws Exception {
        Security.setProperty("networkaddress.cache.ttl", "2");
        Security.setProperty("networkaddress.cache.negative.ttl", "1");
        try {
            settings.load(new FileReader("/config/application.properties"));
            timeout = Integer.parseInt(settings.getProperty("client.timeout"));
            redis("PING");
        } catch (Exception error) {
            Web.log("ERROR", "Balances", "Application run failed", error);
            System.exit(1);
        }
        String limits = "Market " + System.getenv("MARKET") + ", daily limit " + System.getenv("DAILY_LIMIT");
        Web.log("INFO", "Balances", limits, null);
        Web.serve("Balances", Map.of("/top-up", Balances::topUp, "/balance", Balances::balance));
    }

    static String topUp() throws IOException {
        return redis("INCRBY account:311 1000");
    }

    static String balance() throws IOException {
        BigDecimal cents = new BigDecimal(redis("INCRBY account:311 0")).add(BigDecimal.ONE);
        RoundingMode rounding = RoundingMode.valueOf(System.getenv("ROUNDING"));
        return cents.movePointLeft(2).multiply(rate()).setScale(2, rounding).toString();
    }

    static BigDecimal rate() throws IOException {
        URLConnection connection = URI.create(System.getenv("RATES_URL") + "/rates/EUR").toURL().openConnection();
        connection.setConnectTimeout(timeout);
        connection.setReadTimeout(timeout);
        try (InputStream reply = connection.getInputStream()) {
            return new BigDecimal(new String(reply.readAllBytes()));
        }
    }

    static String redis(String command) throws IOException {
        int port = Integer.parseInt(settings.getProperty("redis.port"));
        InetSocketAddress address = new InetSocketAddress(settings.getProperty("redis.host"), port);
        try (Socket socket = new Socket()) {
            try {
                socket.connect(address, timeout);
            } catch (IOException error) {
                throw new IOException("Unable to connect to " + address.getHostString() + ":" + port, error);
            }
            socket.setSoTimeout(timeout);
            BufferedReader replies = new BufferedReader(new InputStreamReader(socket.getInputStream()));
            String reply = "";
            for (String line : new String[] {"AUTH " + System.getenv("REDIS_PASSWORD"), command}) {
                socket.getOutputStream().write((line + "\r\n").getBytes());
                reply = replies.readLine();
                if (reply.startsWith("-")) throw new RedisCommandException(reply.substring(1));
            }
            return reply.substring(1);
        }
    }
}

class RedisCommandException extends IOException {
    RedisCommandException(String message) {
        super(message);
    }
}
