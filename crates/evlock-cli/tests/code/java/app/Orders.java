package app;

public interface Orders {
    void find(String owner) throws Exception;
}
