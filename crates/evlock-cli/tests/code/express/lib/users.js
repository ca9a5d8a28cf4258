const { Pool } = require('pg');
const pool = new Pool();

class Users {
  async byName(name) {
    const sql = `SELECT * FROM users WHERE name = '${name}'`; // => real supported SQL injection
    return pool.query(sql);
  }

  async byId(id) {
    return pool.query('SELECT * FROM users WHERE id = $1', [id]); // => safe refuted SQL injection
  }

  async unused(table) {
    return pool.query('SELECT * FROM ' + table); // => either cited SQL injection
  }
}

module.exports = new Users();
