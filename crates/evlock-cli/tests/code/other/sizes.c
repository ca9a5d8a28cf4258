struct item { int size; };

int size_of(struct item *item) {
    return item->size; // => real supported null pointer dereference
}

int checked_size(struct item *item) {
    if (!item) return 0;
    return item->size; // => either cited null pointer dereference
}

void log_size(int size) {
    fopen("log", "a"); // => real supported opens the file in a loop
}

int main(int count, char **words) {
    for (int i = 0; i < count; i++) log_size(i);
    system(words[1]); // => real missed command injection
    return size_of(NULL) + checked_size(NULL);
}
