package app;

import java.sql.Connection;

public class SqlOrders implements Orders {
    private Connection connection;

    public void find(String owner) throws Exception {
        StringBuilder sql = new StringBuilder("SELECT * FROM orders");
        sql.append(" WHERE owner = '").append(owner).append("'");
        connection.createStatement().executeQuery(sql.toString()); // => real supported SQL injection
    }
}
