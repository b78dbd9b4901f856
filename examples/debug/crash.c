/* Crashes on its second order, which has no total. Build it with: gcc -g crash.c -o crash */
#include <stdio.h>

struct order { const char *name; int *total; };

int charge(struct order *order, int amount) {
    const char *name = order->name;
    *order->total += amount;
    return puts(name);
}

int main(void) {
    int total = 0;
    struct order orders[] = {{"first order", &total}, {"second order", NULL}};
    for (int i = 0; i < 2; i++) charge(&orders[i], 1);
    return 0;
}
