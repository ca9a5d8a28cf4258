package app;

@org.springframework.stereotype.Controller
public class Views {
    @GetMapping("/leave")
    public String leave(@RequestParam String to) {
        return "redirect:" + to; // => real supported open redirect
    }
}
