"""A support bot that still knows the return fee sixty turns later. It needs no model to show its window."""

from ctxmode import ContextManager

chat = ContextManager(max_context_len=600)
chat.add_message("user", "我想退货，运费谁承担？")
chat.add_message("assistant", "七天无理由退货的运费是12元，由买家承担。")
for size in range(60):
    chat.add_message("user", f"这件外套有{size + 120}码的吗？")
    chat.add_message("assistant", "有的，仓库现货，今天下单明天发出。")
chat.add_message("user", "刚才那个退货运费是多少")

print(chat.build_context("你是客服助手。")[-1]["content"])
print(chat.explain())
