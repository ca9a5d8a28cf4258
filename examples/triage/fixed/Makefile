kv: main.c kv.c kv.h
	$(CC) -o kv main.c kv.c
