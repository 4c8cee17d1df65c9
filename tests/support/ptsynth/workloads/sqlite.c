/* Fill, index and query an in-memory SQLite database.  usage: sqlite ROWS */
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

static sqlite3 *db;

static int print_row(void *unused, int n, char **values, char **names)
{
	(void)unused;
	(void)names;
	for (int i = 0; i < n; i++)
		printf("%s%c", values[i] ? values[i] : "NULL", i + 1 < n ? '\t' : '\n');
	return fflush(stdout);
}

static void run(const char *sql)
{
	if (sqlite3_exec(db, sql, print_row, NULL, NULL) != SQLITE_OK) {
		fprintf(stderr, "%s\n", sqlite3_errmsg(db));
		exit(1);
	}
}

static void load_orders(int rows)
{
	sqlite3_stmt *insert;
	unsigned x = 1;
	char item[32];

	sqlite3_prepare_v2(db, "INSERT INTO orders VALUES(NULL,?,?,?)", -1, &insert, NULL);
	for (int i = 0; i < rows; i++) {
		x = x * 1664525 + 1013904223;
		snprintf(item, sizeof item, "item-%03x", x >> 22);
		sqlite3_bind_int(insert, 1, (x >> 8) % (rows / 10 + 1));
		sqlite3_bind_text(insert, 2, item, -1, SQLITE_TRANSIENT);
		sqlite3_bind_double(insert, 3, (x >> 12) % 10000 / 100.0);
		sqlite3_step(insert);
		sqlite3_reset(insert);
	}
	sqlite3_finalize(insert);
}

int main(int argc, char **argv)
{
	sqlite3_open(":memory:", &db);
	run("PRAGMA temp_store=MEMORY;"
	    "CREATE TABLE orders(id INTEGER PRIMARY KEY, customer INT, item TEXT, price REAL);"
	    "BEGIN");
	load_orders(argc > 1 ? atoi(argv[1]) : 1000);
	run("COMMIT; CREATE INDEX by_customer ON orders(customer);"
	    "CREATE TABLE customers(id INTEGER PRIMARY KEY, name TEXT);"
	    "INSERT INTO customers SELECT DISTINCT customer, printf('c%x', customer * 7919) FROM orders");
	run("SELECT item, count(*), avg(price) FROM orders GROUP BY item ORDER BY 2 DESC LIMIT 20");
	run("SELECT name, sum(price) FROM customers c JOIN orders o ON o.customer = c.id "
	    "WHERE item LIKE '%a%' GROUP BY name ORDER BY 2 DESC LIMIT 20");
	run("SELECT max(total) FROM (SELECT sum(price) OVER (PARTITION BY customer ORDER BY id) "
	    "AS total FROM orders WHERE id % 4 = 0)");
	run("UPDATE orders SET price = price * 1.1 WHERE customer % 3 = 0;"
	    "DELETE FROM orders WHERE price < 20; SELECT count(*), sum(price) FROM orders");
	return sqlite3_close(db);
}
