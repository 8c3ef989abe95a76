"""The control tokens and tool call markup of each model family. A new family is a new row."""

from typing import NamedTuple


class CallFormat(NamedTuple):
    """The delimiters of one call. Its body is tagged arguments, a JSON value or Python calls."""

    # Its group, if any, is the function name.
    opener: str
    closer: str = ""
    # The token that delimits raw strings in the body.
    string_delimiter: str = ""


class ArgumentFormat(NamedTuple):
    """The tags around the raw text of one argument."""

    # Its group `key` is the argument name. Its group `is_string` matches if the tag declares a string.
    opener: str
    closer: str
    # Whether the chat template puts a line break on each side of the text.
    is_padded: bool = False


_BAR = "[|｜]"
# The character after the `<` of every tag and token.
TAG_START = r"[\w/|｜]"
_NAME = r"[\w.\-]{1,100}+"
_NAMESPACE = rf"(?:{_BAR}DSML{_BAR}|\w{{1,12}}:)?"
_DEEPSEEK = rf"<{_BAR}tool[▁_]{{}}{_BAR}>".format
_CHANNEL = r"<\|channel\|>\w{1,12}"
_CONTENT_TYPE = r"[ ]?(?:<\|constrain\|>)?[ ]?(?:json|code)?"

CALL_FORMATS = {
    "Qwen3-Coder, Seed, Llama 3.1": CallFormat(rf"<function=({_NAME})>", "</function>"),
    "DeepSeek DSML, MiniMax, Claude": CallFormat(
        rf"""<{_NAMESPACE}invoke name=["']?({_NAME})["']?>""", rf"</{_NAMESPACE}invoke>"
    ),
    "Hermes, Qwen, GLM": CallFormat(
        rf"<tool_call>(?!\s*+<(?:function|invoke))(?:\s*+({_NAME})(?=\s*+[<{{]))?", "</tool_call>"
    ),
    "DeepSeek V3 and V3.1, Kimi K2": CallFormat(
        rf"{_DEEPSEEK('call[▁_]begin')}(?:function{_DEEPSEEK('sep')}(?=\w))?({_NAME})?(?:{_DEEPSEEK('sep')})?"
        r"(?::\w{1,40}\s*+)?(?:<\|tool_call_argument_begin\|>)?",
        _DEEPSEEK("call[▁_]end"),
    ),
    "FunctionGemma": CallFormat(
        rf"<start_function_call>(?:\s*+call:({_NAME}))?", "<end_function_call>", "<escape>"
    ),
    "Gemma 4": CallFormat(rf"<\|tool_call>(?:\s*+call:({_NAME}))?", r"<tool_call\|>", '<|"|>'),
    "Mistral": CallFormat(rf"\[TOOL_CALLS\][ ]?({_NAME})?(?:\[CALL_ID\]\w{{1,40}})?(?:\[ARGS\])?"),
    "Llama, Granite, Phi, LFM": CallFormat(
        r"<\|(?:python_tag|python_start|tool_call|tool_call_start)\|>",
        r"<\|(?:eom_id|python_end|/tool_call|tool_call_end)\|>",
    ),
    "gpt-oss": CallFormat(
        rf"(?:{_CHANNEL})?[ ]to=functions\.({_NAME})[ ]?(?:{_CHANNEL})?{_CONTENT_TYPE}(?:<\|message\|>)?",
        r"<\|call\|>",
    ),
    "Gemini": CallFormat(r"print\((?=default_api\.)", r"\)"),
}
ARGUMENT_FORMATS = (
    ArgumentFormat(r"<parameter=(?P<key>[^<>\n]{1,100})>", "</parameter>", is_padded=True),
    ArgumentFormat(r"<arg_key>(?P<key>[^<>]{1,100})</arg_key>\s*+<arg_value>", "</arg_value>"),
    ArgumentFormat(
        rf"""<{_NAMESPACE}parameter name=["']?(?P<key>[^<>"'\n]{{1,100}})["']?"""
        r"""(?: string="(?:(?P<is_string>true)|false)")?>""",
        rf"</{_NAMESPACE}parameter>",
    ),
)

# A section encloses the calls of one reply.
_SECTION_TAG = rf"{_NAMESPACE}(?:tool_calls?|function_calls)>"
SECTION_OPENER = rf"<{_SECTION_TAG}|{_DEEPSEEK('calls[▁_](?:section_)?begin')}"
SECTION_CLOSER = rf"</{_SECTION_TAG}|{_DEEPSEEK('calls[▁_](?:section_)?end')}"
# Tokens that no natural text or common markup language contains.
SPECIAL_TOKEN = (
    rf"""<{_BAR}[\w▁/"]{{1,40}}{_BAR}>|<\|(?:turn|tool_\w{{1,10}})>|<(?:turn|tool_\w{{1,10}})\|>"""
    r"|<(?:start|end)_(?:of_turn|function_call|function_response)>|<(?:seed:)?[be]os>"
)
# A token that delimits a message, with the role or channel name that belongs to it.
CONTROL_TOKEN = (
    rf"{_CHANNEL}|<\|constrain\|>[ ]?\w{{1,12}}"
    r"|(?:<\|(?:im_start|start|start_header_id)\|>|<start_of_turn>|<\|turn>)(?:assistant|model)(?![a-z])"
    rf"|{SPECIAL_TOKEN}|\A<s>|</s>(?=\s*+\Z)|\[/?INST\]|\[e~\[|\[\[ ## \w{{1,60}} ## \]\]"
)
# Any tag of a call or an argument. Outside its position in a call, it shows that the markup is damaged.
CALL_TAG = (
    rf"</{_NAMESPACE}(?:parameter|invoke|function)>|</?arg_(?:key|value)>|<(?:parameter|function)="
    rf"|<{_NAMESPACE}(?:parameter|invoke) name=|<escape>|<\|\"\|>|\[ARGS\]"
)
