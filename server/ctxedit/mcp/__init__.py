"""The MCP server.

definitions   what it offers
server        how it answers
app           its picture
stdio, http   its transports
surrogates    messages that the SDK's parser refuses
"""
