"""Conversations in the forms that providers and frameworks write, as OpenAI chat messages."""

from judge_workbench.readers.conversation.messages import complete, is_message, openai_messages

__all__ = ["complete", "is_message", "openai_messages"]
