#ifndef BENCH_EMBED_H
#define BENCH_EMBED_H

/* Defines `name` as the text of the file at `path`, so that the program can be moved. */
#define EMBED_TEXT(name, path)                                                                     \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection");        \
    extern const char(name)[] __attribute__((visibility("hidden")))

#endif
