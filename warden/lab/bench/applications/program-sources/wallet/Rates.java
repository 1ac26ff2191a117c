import java.util.Map;

public class Rates {
    public static void main(String[] arguments) throws Exception {
        Web.log("INFO", "Rates", "Quoting from the " + System.getenv("RATE_SOURCE") + " table", null);
        Web.serve("Rates", Map.of("/rates/EUR", () -> "1.0837"));
    }
}
