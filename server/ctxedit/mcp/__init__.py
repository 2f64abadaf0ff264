"""The MCP server.

definitions   what it offers
server        how it answers
app           its picture
stdio, http   its transports
shared        the tools, where one server serves many chats
surrogates    messages that the SDK's parser refuses
"""
