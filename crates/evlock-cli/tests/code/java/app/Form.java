package app;

@Data
public class Form {
    private String note;
    private int count;
}
