package app;

import java.util.*;

@RestController
public class Controller {
    private static final Set<String> TOOLS = Set.of("date", "uptime");
    @Autowired private Orders orders;

    @GetMapping("/orders")
    public void list(@RequestParam String owner) throws Exception {
        orders.find(owner);
    }

    @PostMapping("/note")
    public void note(@RequestBody Form form) throws Exception {
        Runtime.getRuntime().exec("note " + form.getNote()); // => real supported command injection
    }

    @PostMapping("/count")
    public void count(@RequestBody Form form) throws Exception {
        Runtime.getRuntime().exec("count " + form.getCount()); // => safe refuted command injection
    }

    @GetMapping("/tool")
    public void tool(@RequestParam String name) throws Exception {
        if (TOOLS.contains(name)) {
            Runtime.getRuntime().exec(name); // => safe refuted command injection
        }
    }

    @GetMapping("/go")
    public String go(@RequestParam String to) {
        return "redirect:" + to; // => safe missed open redirect
    }

    public void doGet(HttpServletRequest request, HttpServletResponse response) throws Exception {
        Map<String, String> values = new HashMap<>();
        values.put("given", request.getParameter("name"));
        values.put("fixed", "guest");
        response.getWriter().print(values.get("fixed")); // => safe refuted XSS
    }

    public void doPost(HttpServletRequest request, HttpServletResponse response) throws Exception {
        List<String> values = new ArrayList<>(List.of("guest", request.getParameter("name")));
        values.remove(0);
        response.getWriter().print(values.get(0)); // => real supported XSS
    }

    @GetMapping("/grid")
    public void grid(@RequestParam String cell) throws Exception {
        String[][] grid = new String[1][1];
        grid[0][0] = cell;
        Runtime.getRuntime().exec(grid[0][0]); // => either cited command injection
    }

    void close(Connection connection) {
        try {
            connection.close();
        } catch (Exception error) { // => safe refuted the exception is swallowed
            throw new IllegalStateException(error);
        }
    }
}
